/** With commas between the thousands. `toLocaleString` would first load the locale's data, which delays a short run. */
export function withCommas(digits: number | string): string {
  return String(digits).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

export function plural(count: number, noun: string): string {
  return count === 1 ? noun : `${noun}s`;
}

/** `1 task`, `2,000 tasks`. */
export function counted(count: number, noun: string): string {
  return `${withCommas(count)} ${plural(count, noun)}`;
}
