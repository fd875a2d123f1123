// A test file that imports this runs twice: with a sample in `npm test`, and whole in `npm run test:integration`.
// SOAK=1 runs it whole by hand.

export const IS_SOAK = Number(process.env.SOAK ?? 0) > 0;

/** How many random cases to run. SOAK=N multiplies the whole number. */
export const soakSize = (whole: number, sample = Math.ceil(whole / 5)) =>
  IS_SOAK ? whole * Number(process.env.SOAK) : sample;

/** All of the cases, or one in every `step`. */
export const soakCases = <T>(cases: readonly T[], step: number) => cases.filter((_, n) => IS_SOAK || n % step === 0);
