// What a tile's colour stands for. A tone is a class in the style sheet.
import type { MachineRow } from '../../contract.js';
import { money, percent } from '../parts/format.js';
import { distinct, PHASES, stateOf } from './select.js';

export const COLOURINGS = { phase: 'Phase', zone: 'Zone', use: 'Use', price: 'Price' };

export interface Colouring {
  /** `use` is the share of its Node that pods request. */
  toneOf(machine: MachineRow, use: number | undefined): string;
  legend: [tone: string, meaning: string][];
}

const UNKNOWN = 'unknown';
const HUES = 8;
const STEPS = 5;

export const toneOfState = (state: string) => state.toLowerCase().replace(' ', '-');

const step = (share: number) => `step-${Math.min(STEPS - 1, Math.floor(share * STEPS))}`;
const steps = (meaning: (index: number) => string): Colouring['legend'] =>
  Array.from({ length: STEPS }, (_, index) => [`step-${index}`, meaning(index)]);

export function colouringBy(
  by: keyof typeof COLOURINGS,
  machines: MachineRow[],
  currency: string,
): Colouring {
  switch (by) {
    case 'phase':
      return {
        toneOf: (machine) => toneOfState(stateOf(machine)),
        legend: [...PHASES, 'Not ready'].map((state) => [toneOfState(state), state]),
      };
    case 'zone': {
      const zones = distinct(machines.map(({ zone }) => zone));
      const tones = new Map(zones.map((zone, index) => [zone, `hue-${index % HUES}`]));
      return {
        toneOf: ({ zone }) => tones.get(zone) ?? UNKNOWN,
        legend: [...[...tones].map(([zone, tone]): [string, string] => [tone, zone]), [UNKNOWN, 'No zone']],
      };
    }
    case 'use':
      return {
        toneOf: (_, use) => (use === undefined ? UNKNOWN : step(use)),
        legend: [...steps((index) => `to ${percent((index + 1) / STEPS)}`), [UNKNOWN, 'Unknown']],
      };
    case 'price': {
      // By ratio, or one GPU Machine would leave all others in the first step.
      const prices = [...new Set(machines.flatMap(({ hourly }) => hourly ?? []))];
      const [least, most] = [Math.min(...prices), Math.max(...prices)];
      const span = Math.log(most / least);
      const known: Colouring['legend'] =
        span > 0
          ? steps((index) => `to ${money(least * Math.exp((span * (index + 1)) / STEPS), currency)}/h`)
          : prices.map((price) => [step(0), `${money(price, currency)}/h`]);
      return {
        toneOf: ({ hourly }) => (hourly ? step(span > 0 ? Math.log(hourly / least) / span : 0) : UNKNOWN),
        legend: [...known, [UNKNOWN, 'No price']],
      };
    }
  }
}
