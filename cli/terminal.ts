import { once } from 'node:events';
import { messageOf } from '../libs/util/errors.js';
import { printable, printableLines } from '../libs/util/printable.js';
import { type Line, render, type Tone, toned } from './style.js';

export function print(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

export function printLines(text: string): void {
  process.stdout.write(`${printableLines(text.replace(/\n$/, ''))}\n`);
}

export function printStyled(lines: Line[]): void {
  process.stdout.write(lines.map((line) => `${render(line, process.stdout)}\n`).join(''));
}

/** For a line that a script reading the output should not get. */
export function note(line: string, tone?: Tone): void {
  process.stderr.write(`${render([toned(tone, line)], process.stderr)}\n`);
}

export function warn(message: string): void {
  note(`Warning: ${message}`, 'caution');
}

/** The command goes on, and ends with a non-zero status. Exiting here would cut off buffered output. */
export function fail(message: string): void {
  note(`error: ${message}`, 'bad');
  process.exitCode = 1;
}

export function failWith(error: unknown): void {
  for (const line of `error: ${messageOf(error)}`.split('\n')) note(line, 'bad');
  process.exitCode = 1;
}

let closed = false;

/** Nobody takes the output any more, so a command that only reads can stop. */
export const outputClosed = () => closed;

/** Keeps a long output from piling up in memory behind a slow reader. */
export async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain && !closed)
    await once(process.stdout, 'drain').catch(() => 'it has closed');
}

/** A reader that leaves early, such as `head`, is no fault, and must not stop an apply halfway. */
export function survivePipeErrors(): void {
  let reported = false;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    closed = true;
    if (error.code === 'EPIPE' || reported) return;
    reported = true;
    fail(`cannot write the output: ${error.message}`);
  });
  process.stderr.on('error', () => {});
}

/** grpc-js cannot call off a connection to a replica that does not answer, and that would keep the process. */
export function exitOnceWritten(): void {
  setInterval(() => {
    if (process.stdout.writableLength + process.stderr.writableLength === 0) process.exit();
  }, 500).unref();
}
