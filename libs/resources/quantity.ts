const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;

const POWERS_OF_1024 = 'KMGTPE';
const EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** Reads a Kubernetes quantity, such as `500m`, `1.5Gi` or `2e3`, in base units. */
export function parseQuantity(text: string): number | undefined {
  const [, digits, binary, decimal, exponent = '0'] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) return undefined;
  // Shifting the point in the text is exact, where multiplying by 0.001 is not.
  const value = binary
    ? Number(digits) * 1024 ** (POWERS_OF_1024.indexOf(binary) + 1)
    : Number(`${digits}e${decimal ? EXPONENTS[decimal] : exponent}`);
  return Number.isFinite(value) ? value : undefined;
}
