// A test file that imports this runs twice: with a sample in `npm test`, and whole in `npm run test:integration`.
// SOAK=1 runs it whole by hand.

const WHOLE = Number(process.env.SOAK ?? 0) > 0;

/** How many random cases to run. SOAK=N multiplies the whole number. */
export const soakSize = (whole: number, sample = Math.ceil(whole / 5)) =>
  WHOLE ? whole * Number(process.env.SOAK) : sample;

/** All of the cases, or one in every `step`. */
export const soakCases = <T>(cases: T[], step: number) => cases.filter((_, n) => WHOLE || n % step === 0);
