interface LogLine {
  /** Undefined for output that is not a log line, such as a stack trace. */
  level?: string;
  text: string;
}

const NATS_LINE = /^\[\d+\] \S+ \S+ \[([A-Z]{3})\] (.*)$/;
const NATS_LEVELS: Record<string, string> = { WRN: 'warn', ERR: 'error', FTL: 'fatal' };

/** Reduces a line from a service or from nats-server to what a person would read. */
export function parseLogLine(line: string): LogLine {
  const [, natsLevel, natsText = ''] = NATS_LINE.exec(line) ?? [];
  if (natsLevel) return { level: NATS_LEVELS[natsLevel] ?? 'info', text: natsText };
  try {
    const { level, msg, err } = JSON.parse(line);
    if (typeof level !== 'string' || typeof msg !== 'string') return { text: line };
    const cause = typeof err?.message === 'string' && !msg.includes(err.message) ? `: ${err.message}` : '';
    return { level, text: msg + cause };
  } catch {
    return { text: line };
  }
}
