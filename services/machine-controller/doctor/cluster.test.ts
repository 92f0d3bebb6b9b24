import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { autoscalerRights, controllerRights, RIVAL_RIGHTS } from './cluster.js';

const RULES = readFileSync('deploy/helm/drover/templates/_rules.tpl', 'utf8');

/** With every option on, so the template's conditions are just dropped. */
function grantedTo(service: string): string[] {
  const template = RULES.split('{{- define ').find((each) => each.startsWith(`"drover.rules.${service}"`));
  const lines = template.split('\n').filter((line) => /^[- ] /.test(line));
  return parse(lines.join('\n')).flatMap(({ apiGroups: [group], resources, verbs, resourceNames = [''] }) =>
    resources.flatMap((path) =>
      verbs.flatMap((verb) => resourceNames.map((name) => [verb, group, path, name].join(' '))),
    ),
  );
}

const asked = (rights) =>
  rights.map(({ verb, group, resource, subresource, name = '' }) =>
    [verb, group, subresource ? `${resource}/${subresource}` : resource, name].join(' '),
  );

test('the doctor asks for just the rights that the chart grants the controller', () => {
  expect(asked([...controllerRights(true, true), ...RIVAL_RIGHTS]).sort()).toEqual(
    grantedTo('machine-controller').sort(),
  );
});

test('it asks for all that the chart grants the autoscaler', () => {
  expect(asked([...controllerRights(true, false), ...autoscalerRights(true)])).toEqual(
    expect.arrayContaining(grantedTo('autoscaler')),
  );
});
