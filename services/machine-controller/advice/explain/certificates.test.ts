import { expect, test } from 'vitest';
import { CLUSTER } from '../../../../libs/model/cluster/state.js';
import { event } from '../../../../libs/model/common/events.js';
import { ASKED, CertificateStory, CLIENT, SERVING } from '../../certificates/story.fixture.js';
import { certificatePoints } from './certificates.js';

test("names the Machine's own request for the certificate that it needs next, and why that is pending", () => {
  const story = new CertificateStory();
  const ref = story.boot('a');
  const requests = [
    { request: story.request(CLIENT, 0, 'other'), asked: { ...ASKED, commonName: 'system:node:other' } },
    { request: story.request(SERVING, 0, 'serving'), asked: { ...ASKED, ips: ['10.9.9.9'] } },
    { request: story.request(CLIENT, 3 * 3_600_000, 'late'), asked: ASKED },
  ];
  const told = () => certificatePoints(story.machine(ref), { ...story.world, requests })[0].text;
  const count = (pending) =>
    story.commit(CLUSTER, [event('certificateBacklogChanged', { pending, limit: 101 })]);
  expect(told()).toMatch(/request late .* approval is off/);
  count(102);
  expect(told()).toMatch(/request late .* none above 101/);
  count(3);
  expect(told()).toMatch(/request late .* 2 h after the launch/);
  story.link(ref);
  expect(told()).toMatch(/serving certificate.* request serving .* does not have the address 10.9.9.9/);
});
