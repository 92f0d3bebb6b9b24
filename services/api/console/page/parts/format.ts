/** A year has 8,760 hours. */
const HOURS_PER_MONTH = 730;

const formats = new Map<string, Intl.NumberFormat>();

/** Small amounts keep the digits by which hourly prices differ. */
export function money(amount: number, currency: string): string {
  const size = Math.abs(amount);
  const digits = size >= 100 ? 0 : size >= 1 || size === 0 ? 2 : size >= 0.01 ? 3 : 4;
  const key = `${currency} ${digits}`;
  const options = { currency, minimumFractionDigits: Math.min(2, digits), maximumFractionDigits: digits };
  const format = formats.get(key) ?? new Intl.NumberFormat('en', { style: 'currency', ...options });
  formats.set(key, format);
  return format.format(amount);
}

export const monthly = (hourly: number, currency: string) => money(hourly * HOURS_PER_MONTH, currency);
export const number = (amount: number) => amount.toLocaleString('en');
export const percent = (share: number) => `${Math.round(share * 100)}%`;
export const count = (amount: number, noun: string) => `${number(amount)} ${noun}${amount === 1 ? '' : 's'}`;

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

export const clock = (time: number) => CLOCK.format(time);
export const moment = (time: number) => `${DAY.format(time)}, ${clock(time)}`;

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} d`;
}
