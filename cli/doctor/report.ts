// A report for a bug tracker. It is built from fixed words, codes and numbers, so there is nothing to redact.
import { access, constants, stat, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { Examined } from '../../libs/gen/drover/v1/doctor.js';
import { lastWord } from '../../libs/util/enums.js';
import { messageOf, UserError } from '../../libs/util/errors.js';
import { statusOf } from '../advice/checks.js';
import { note } from '../terminal.js';
import { tallyOf } from './output.js';

export const defaultReportName = () =>
  `drover-doctor-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}.json`;

const unwritable = (path: string) => (error: unknown) => {
  throw new UserError(`cannot write the report ${path}: ${messageOf(error)}; name another with --report`);
};

/** Before a VM is paid for. */
export async function requireWritable(path: string): Promise<void> {
  if (path === '-') return;
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) unwritable(path)(new Error('it is a folder'));
  await access(existing ? path : dirname(resolve(path)), constants.W_OK).catch(unwritable(path));
}

export async function writeReport(path: string, subjects: Examined[], version: string): Promise<void> {
  const report = {
    drover: version,
    node: process.version,
    platform: `${process.platform}/${process.arch}`,
    date: new Date().toISOString().slice(0, 10),
    subjects: subjects.map(({ subject, account, checks }) => ({
      kind: subject?.kind,
      provider: account?.provider,
      checks: checks.map((check) => ({
        aspect: check.aspect,
        status: statusOf(check),
        durationMs: check.durationMs,
        error: check.error && {
          class: lastWord(check.error.errorClass),
          action: check.error.action,
          code: check.error.code,
        },
      })),
    })),
    totals: tallyOf(subjects),
  };
  const text = `${JSON.stringify(report, null, 2)}\n`;
  if (path === '-') return void process.stderr.write(text);
  await writeFile(path, text).catch(unwritable(path));
  note(`Wrote a report with no secret or account detail to ${path}.`);
}
