import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { destination, type Logger, pino } from 'pino';
import { printable, printableLines } from '../util/printable.js';

export type { Logger };

const MOST_UNWRITTEN = 16_000;

const correlation = new AsyncLocalStorage<string>();

/** Everything that `work` logs, commits or calls carries the id, across gRPC too. */
export function withCorrelation<T>(id: string | undefined, work: () => T): T {
  return correlation.run(id || randomUUID(), work);
}

export function correlationId(): string | undefined {
  return correlation.getStore();
}

function printableField(key: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  return key === 'stack' ? printableLines(value) : printable(value);
}

/** JSON leaves some control characters raw, and a reader that parses it would get the others back. */
function printableLine(line: string): string {
  return /[\\\x7f-\uffff]/.test(line) ? `${JSON.stringify(JSON.parse(line), printableField)}\n` : line;
}

/** The lines of one turn of the event loop share a write. */
function standardOutput() {
  // Buffered, pino would retry its last lines for ever at exit if the reader of the pipe had died.
  const output = destination({ sync: true });
  let lines = '';
  const flush = () => {
    if (lines) output.write(lines);
    lines = '';
  };
  process.on('exit', flush);
  return {
    write(line: string): void {
      if (!lines) process.nextTick(flush);
      lines += printableLine(line);
      if (lines.length > MOST_UNWRITTEN) flush();
    },
  };
}

export function createLogger(service: string, level: string): Logger {
  return pino(
    {
      level,
      base: { service },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      mixin: () => ({ correlationId: correlationId() }),
    },
    standardOutput(),
  );
}
