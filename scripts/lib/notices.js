import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const NOTICES = 'THIRD_PARTY_NOTICES.txt';

function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const { name, version, license } = JSON.parse(read('package.json'));
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)(\.|-|$)/i.test(file));
  return [`# ${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
}

/** The licences of the libraries in rolldown's output. */
export function noticesOf(output) {
  const modules = output.flatMap(({ moduleIds }) => moduleIds ?? []);
  const packages = new Set(modules.flatMap((id) => id.match(/^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  return [...packages].sort().map(noticeOf).join('\n\n');
}
