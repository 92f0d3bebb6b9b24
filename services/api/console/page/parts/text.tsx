import { Fragment } from 'react';
import { Link } from 'wouter';
import type { Finding, Prose, Ref } from '../../contract.js';
import { pathOf } from '../data/address.js';
import { clock } from './format.js';

export const ObjectLink = ({ to }: { to: Ref }) => <Link href={pathOf(to)}>{to.name}</Link>;

export function Text({ prose }: { prose: Prose }) {
  return prose.map((part, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a sentence have only their order
    <Fragment key={index}>
      {typeof part === 'string' ? (
        part
      ) : 'link' in part ? (
        <ObjectLink to={part.link} />
      ) : (
        <code>{part.code}</code>
      )}
    </Fragment>
  ));
}

export const plain = (prose: Prose) =>
  prose
    .map((part) => (typeof part === 'string' ? part : 'link' in part ? part.link.name : part.code))
    .join('');

/** What follows a finding's own sentence. */
export function Remedy({ finding: { error, advice, nextAttemptAt } }: { finding: Finding }) {
  return (
    <>
      {error && <p className="cloud-error">{error}</p>}
      {advice.length > 0 && (
        <p className="advice">
          <strong>What to do</strong> <Text prose={advice} />
        </p>
      )}
      {nextAttemptAt && <p className="muted small">Next attempt at {clock(nextAttemptAt)}</p>}
    </>
  );
}
