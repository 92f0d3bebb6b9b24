import { expect, it } from 'vitest';
import { KubeError } from '../../../../libs/kube/api.js';
import { deleteRequest } from './withdrawal.js';

const request = { apiVersion: 'example.com/v1', kind: 'Reboot', resource: 'reboots' };
const SERVED = { resources: [{ name: 'reboots', kind: 'Reboot', namespaced: true }] };

it.each([
  ['it is deleted', { DELETE: {} }, 1, true],
  ['it is not found', { DELETE: 404 }, 1, true],
  ['the server fails', { DELETE: 500, GET: 404 }, 1, false],
  ['the remediator is uninstalled', { DELETE: 403, GET: 403, discovery: 404 }, 1, true],
  ['there is none to be refused', { DELETE: 403, GET: 404 }, 1, true],
  ['Drover never had a right to the kind', { DELETE: 403, GET: 403 }, undefined, true],
  ['one was made, and the rights are lost', { DELETE: 403, GET: 403 }, 1, false],
  ['one whose answer was lost is there', { DELETE: 403, GET: {} }, undefined, false],
  ['the look for it fails', { DELETE: 403, GET: 500 }, undefined, false],
])('a request counts as gone, or not, where %s', async (_, answers, requestedAt, isGone) => {
  const api = {
    async request(method, path) {
      const answer = path === '/apis/example.com/v1' ? (answers.discovery ?? SERVED) : answers[method];
      if (typeof answer === 'number') throw new KubeError(answer, {});
      return answer;
    },
  };
  const done = deleteRequest(api, { request, requestedAt, machine: { namespace: 'ns', name: 'm' } });
  if (isGone) await expect(done).resolves.toBeUndefined();
  else await expect(done).rejects.toMatchObject({ code: answers.DELETE });
});
