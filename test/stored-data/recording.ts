// A recorded log, as files. A release's folder is never changed.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { BinaryReader, BinaryWriter } from '@bufbuild/protobuf/wire';
import type { StoredCommit } from '../../libs/eventlog/commits.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { writeImage } from '../../libs/model/fleet/image.js';

const FOLDER = fileURLToPath(new URL('logs', import.meta.url));
const EVENTS = 'defined-events.txt';

interface Recording {
  /** Every message of LOG from the first, those that were later purged included. */
  messages: { subject: string; data: Uint8Array }[];
  /** What the controller served at the end. */
  objects: object[];
  /** See `everyState`. */
  states: NonNullable<StoredCommit['image']>;
  /** Every kind of event that the release could write, in the spelling of `summarize`. The first log has none. */
  definedEvents: string[];
}

/** Each as RELEASE, or RELEASE+NAME. */
export const recordedLogs = () => readdirSync(FOLDER);
export const releaseOf = (log: string) => log.split('+')[0];

/** An image that holds each state that any aggregate has passed through, in a snapshot's form. */
export function everyState(commits: StoredCommit[]): Recording['states'] {
  const fleet = new Fleet();
  const aggregates = commits.flatMap((stored) => fleet.apply(stored).after ?? []);
  return writeImage({ ...new Fleet().image(0), aggregates });
}

export function saveRecording(log: string, { messages, objects, states, definedEvents }: Recording): void {
  const writer = new BinaryWriter();
  for (const { subject, data } of messages) writer.string(subject).bytes(data);
  mkdirSync(join(FOLDER, log));
  const save = (name: string, content: string | Uint8Array) =>
    writeFileSync(join(FOLDER, log, name), content);
  save('log.bin.gz', gzipSync(writer.finish()));
  save('objects.jsonl', objects.map((object) => `${JSON.stringify(object)}\n`).join(''));
  const base64 = Buffer.from(states.data).toString('base64');
  save('states.json.gz', gzipSync(JSON.stringify({ version: states.version, base64 })));
  save(EVENTS, definedEvents.map((type) => `${type}\n`).join(''));
}

export function loadRecording(log: string): Recording {
  const load = (name: string) => readFileSync(join(FOLDER, log, name));
  const reader = new BinaryReader(gunzipSync(load('log.bin.gz')));
  const messages = [];
  while (reader.pos < reader.len) messages.push({ subject: reader.string(), data: reader.bytes() });
  const { version, json, base64 } = JSON.parse(gunzipSync(load('states.json.gz')).toString());
  return {
    messages,
    objects: load('objects.jsonl')
      .toString()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
    states: { version, data: json ? Buffer.from(json) : Buffer.from(base64, 'base64') },
    definedEvents: existsSync(join(FOLDER, log, EVENTS)) ? load(EVENTS).toString().trim().split('\n') : [],
  };
}
