import { expect, onTestFinished, test } from 'vitest';
import { Ports } from './ports.js';

test('a reserved port is not handed out again, though nothing listens on it', async () => {
  const [first, second] = [new Ports(), new Ports()];
  onTestFinished(() => second.release());
  const port = await first.reserve();
  expect(await second.reserve(port)).not.toBe(port);
  first.release();
  expect(await second.reserve(port)).toBe(port);
});
