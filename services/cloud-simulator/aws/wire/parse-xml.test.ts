import { expect, test } from 'vitest';
import { parseXmlBody } from './parse-xml.js';

test('reads lists of any length, and keeps text as it was sent', () => {
  const body = `<?xml version="1.0"?>
    <Request xmlns="https://route53.amazonaws.com/doc/2013-04-01/">
      <AddTags><Tag><Key>007</Key><Value> a &amp;lt; &#x22;b&quot;&#10;</Value></Tag></AddTags>
      <RemoveTagKeys/><Comment/>
    </Request>`;
  expect(parseXmlBody(body)).toEqual({
    AddTags: [{ Key: '007', Value: ' a &lt; "b"\n' }],
    RemoveTagKeys: [],
    Comment: '',
  });
});

test.each(['', 'text', '<a', '<!--'])('finds no parameters in %j', (body) => {
  expect(parseXmlBody(body)).toEqual({});
});
