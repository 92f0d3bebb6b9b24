import { decodeCommit, type StoredCommit } from './commits.js';
import { type LogMessage, LogReader } from './log-reader.js';
import { snapshotIn } from './snapshots.js';

/** What a service would be handed from a log that holds these messages. */
export async function readMessages(messages: LogMessage[], lastSequence = 0): Promise<StoredCommit[]> {
  const read = [];
  const source = {
    firstSequence: async () => messages[0].seq,
    snapshotParts: async () =>
      messages
        .map(({ data, seq }) => decodeCommit(data, seq))
        .filter(({ commit }) => snapshotIn(commit)?.part),
    messageAfter: async (sequence) => messages.find(({ seq }) => seq > sequence),
  };
  const reader = new LogReader(source, (stored) => read.push(stored));
  for (const message of messages) {
    await reader.bridge(message.seq - 1);
    if (message.seq > reader.position) reader.take(message);
  }
  await reader.bridge(lastSequence);
  return read;
}
