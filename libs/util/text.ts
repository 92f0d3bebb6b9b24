const SHOWN_ITEMS = 5;

/** The first few items, and how many more there are. */
export function listOf(items: string[], separator = ', '): string {
  const more = items.length > SHOWN_ITEMS ? ` and ${items.length - SHOWN_ITEMS} more` : '';
  return items.length === 0 ? 'none' : `${items.slice(0, SHOWN_ITEMS).join(separator)}${more}`;
}

export function counted(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** For sorting by code unit, which no locale changes. */
export const compareText = (a = '', b = ''): number => Number(a > b) - Number(a < b);
