// Colour is added only here, and only after the text has been made printable.
import picocolors from 'picocolors';
import { printable } from '../libs/util/printable.js';

const { red, yellow, green, bold, dim } = picocolors.createColors(true);
const TONES = { bad: red, caution: yellow, good: green, strong: bold, faint: dim };

export type Tone = keyof typeof TONES;
export type Span = string | { text: string; tone: Tone | undefined };
export type Line = Span[];

type Stream = { isTTY?: boolean };

export const toned = (tone: Tone | undefined, text: string): Span => ({ text, tone });

export const textOf = (span: Span): string => printable(typeof span === 'string' ? span : span.text);

/** Whether the stream takes escape sequences at all. */
export const isScreen = ({ isTTY }: Stream, env = process.env) => isTTY === true && env.TERM !== 'dumb';

export function render(line: Line, stream: Stream, env = process.env): string {
  const colours = isScreen(stream, env) && !env.NO_COLOR;
  const paint = (span: Span) =>
    colours && typeof span !== 'string' && span.tone && span.text
      ? TONES[span.tone](textOf(span))
      : textOf(span);
  return line.map(paint).join('');
}

const PHASE_TONES = new Map<string, Tone>([
  ['Running', 'good'],
  ['Ready', 'good'],
  ['Provisioning', 'caution'],
  ['Deleting', 'caution'],
  ['Failed', 'bad'],
]);

export const toneOfPhase = (phase: string) => PHASE_TONES.get(phase);
