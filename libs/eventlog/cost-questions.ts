// The controller's question to any one autoscaler. Plain NATS messages, which no stream stores.
import { gunzipSync, gzipSync } from 'node:zlib';
import { messageOf } from '../util/errors.js';
import type { Bus } from './bus.js';

const SUBJECT = 'ask.cost';
/** An autoscaler may first have to list a large cluster's pods. */
const PATIENCE_MS = 60_000;

export async function askAutoscaler<Answer>({ connection }: Bus, question: object): Promise<Answer> {
  const { data } = await connection.request(SUBJECT, JSON.stringify(question), { timeout: PATIENCE_MS });
  return JSON.parse(gunzipSync(data).toString());
}

/** `answer` gives its own failures as answers. They are compressed, so that a large fleet's fits one message. */
export function answerController<Question>(
  { connection, log }: Bus,
  answer: (question: Question) => Promise<object>,
): void {
  const complain = (error: unknown) => log.warn(`cannot answer for "drover cost": ${messageOf(error)}`);
  connection.subscribe(SUBJECT, {
    queue: 'autoscaler',
    callback(error, message) {
      if (error) return complain(error);
      const reply = async () =>
        message.respond(gzipSync(JSON.stringify(await answer(message.json<Question>()))));
      reply().catch(complain);
    },
  });
}
