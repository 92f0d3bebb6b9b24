import { useState } from 'react';
import { token, tokenIn } from '../data/session.js';
import { Heading } from '../parts/layout.js';

export function SignedOut({ refused }: { refused: boolean }) {
  const [text, setText] = useState('');
  const take = (typed: string) => {
    const given = tokenIn(typed);
    setText(given ? '' : typed);
    if (given) token.set(given);
  };
  return (
    <div className="card sign-in">
      <Heading title="You are signed out" />
      {refused && <p className="notice warning">The link has expired, or is for another Drover.</p>}
      <p>Run this where Drover runs, and open the link that it prints. This page then goes on by itself.</p>
      <pre>drover console</pre>
      <label>
        Or paste the link here
        <input
          type="password"
          autoComplete="off"
          value={text}
          onChange={({ target }) => take(target.value)}
        />
      </label>
      <p className="muted small" role="status">
        {text
          ? 'That is not a whole link from "drover console".'
          : 'The link lets you read the fleet, and change nothing.'}
      </p>
    </div>
  );
}
