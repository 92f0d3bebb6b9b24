import { join } from 'node:path';
import { messageOf } from '../../libs/util/errors.js';
import { printable } from '../../libs/util/printable.js';
import { parseLogLine } from '../local/log-line.js';
import { logFile } from './log-file.js';

const QUIET_MS = 5000;

/** Sends each child's lines to its log file, and an error now and then to the terminal too. */
export function childOutput(
  dataDir: string,
  say: (line: string) => void,
): (name: string, line: string) => void {
  const children = new Map<string, { write(line: string): void; lastShown: number }>();
  let warned = false;
  const warnOnce = (error: unknown) => {
    if (!warned) say(`Warning: log lines are being dropped: ${messageOf(error)}`);
    warned = true;
  };
  return (name, line) => {
    const child = children.get(name) ?? {
      write: logFile(join(dataDir, 'logs', `${name}.log`), warnOnce),
      lastShown: 0,
    };
    children.set(name, child);
    child.write(printable(line));
    const { level, text } = parseLogLine(line);
    if (level === 'error' && Date.now() - child.lastShown > QUIET_MS) {
      child.lastShown = Date.now();
      say(`${name}: ${printable(text)}`);
    }
  };
}
