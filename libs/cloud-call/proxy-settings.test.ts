import { expect, test } from 'vitest';
import { isExempt, proxySettingsOf } from './proxy-settings.js';

test('either case is read, upper first, and a proxy needs no scheme', () => {
  const settings = proxySettingsOf({
    HTTPS_PROXY: '10.0.0.1:3128',
    https_proxy: 'a',
    http_proxy: 'https://b',
  });
  expect([settings['https:'].href, settings['http:'].href]).toEqual(['http://10.0.0.1:3128/', 'https://b/']);
  expect(proxySettingsOf({ HTTPS_PROXY: '' })).toEqual({ noProxy: [] });
});

test.each(['socks5://user:hunter2@proxy', 'http://user:hunter2@'])(
  '%s is refused and not quoted',
  (value) => {
    expect(() => proxySettingsOf({ HTTPS_PROXY: value })).toThrow(/^HTTPS_PROXY must be (?!.*hunter2)/);
  },
);

test.each([
  ['*', 'ec2.example', true],
  ['other, Example', 'EC2.example.', true],
  ['example', 'example', true],
  ['example', 'counterexample', false],
  ['.example', 'ec2.example', true],
  ['*.example', 'ec2.example', true],
  ['.example', 'example', false],
  ['example:443', 'example', true],
  ['example:8443', 'example', false],
  ['10.0.0.0/16', '10.0.9.1', true],
  ['10.0.0.0/16', '10.1.0.1', false],
  ['10.0.0.0/99,10.0.0.0/', '10.0.0.0', false],
  ['0.1', '10.0.0.1', false],
  ['10.0.0.1', '10.0.0.1', true],
  ['fd00::/8', '[fd00::1]', true],
  ['[::1]:443', '::1', true],
  ['', 'example', false],
])('NO_PROXY=%s exempts %s: %s', (NO_PROXY, host, expected) => {
  expect(isExempt(proxySettingsOf({ NO_PROXY }).noProxy, host, 443)).toBe(expected);
});
