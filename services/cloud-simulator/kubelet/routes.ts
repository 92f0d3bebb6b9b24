import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type { InstanceHandle } from '../core/cloud-control.js';
import { parseInput } from '../core/input.js';
import type { Roster } from './roster.js';

const noticeSchema = z.strictObject({
  afterMs: z.int().min(0).default(120_000),
  onNode: z.boolean().default(true),
});

/** `find` throws for an instance that does not exist. */
export function addKubeletRoutes(
  app: FastifyInstance,
  roster: Roster,
  find: (id: string) => InstanceHandle,
): void {
  const on = (action: string, act: (id: string, body: unknown) => void) =>
    app.post<{ Params: { id: string } }>(`/instances/:id/${action}`, async ({ params, body }) => {
      const instance = find(params.id);
      act(instance.truth().id, body);
      return instance.truth();
    });
  on('silence', (id) => roster.command(id, { silenced: true }));
  on('resume', (id) => roster.command(id, { silenced: false }));
  on('interrupt', (id, body) => {
    const { afterMs, onNode } = parseInput(noticeSchema, body);
    roster.announceReclaim(id, afterMs, onNode);
  });
}
