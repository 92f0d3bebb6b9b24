import { messageOf } from '../libs/util/errors.js';
import { printable, printableLines } from '../libs/util/printable.js';

export function print(line: string): void {
  process.stdout.write(`${printable(line)}\n`);
}

export function printLines(text: string): void {
  process.stdout.write(`${printableLines(text.replace(/\n$/, ''))}\n`);
}

/** For a line that a script reading the output should not get. */
export function note(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

export function warn(message: string): void {
  note(`Warning: ${message}`);
}

/** The command goes on, and ends with a non-zero status. Exiting here would cut off buffered output. */
export function fail(message: string): void {
  note(`error: ${message}`);
  process.exitCode = 1;
}

export function failWith(error: unknown): void {
  process.stderr.write(`error: ${printableLines(messageOf(error))}\n`);
  process.exitCode = 1;
}

/** A reader that leaves early, such as `head`, is no fault, and must not stop an apply halfway. */
export function survivePipeErrors(): void {
  let reported = false;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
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
