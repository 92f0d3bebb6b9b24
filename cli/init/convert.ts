import type { z } from 'zod';
import { PROVIDERS, type Provider, providersIn } from '../../libs/providers/provider.js';
import { admitApply } from '../../libs/resources/admission.js';
import type { InfrastructureStatus } from '../../libs/resources/infrastructure.js';
import { read } from '../../libs/schema/read.js';
import { isAboutUnknownField, Report } from '../../libs/schema/report.js';
import { formatPath } from '../../libs/util/field-path.js';
import { type Json, type JsonObject, objectAt, textAt } from '../../libs/util/json.js';
import { InputError, type Problem } from '../input/problem.js';
import { draftAws } from './aws.js';
import { awsConfigSchema } from './aws-schema.js';
import { draftAzure } from './azure.js';
import { azureConfigSchema } from './azure-schema.js';
import { type Document, readDocument } from './document.js';
import type { Choices, Draft } from './draft.js';

/** Anything else may be a piece of a pull secret that was wrapped over several lines. */
const FIELD_NAME = /^[A-Za-z]{1,40}\d?$/;

const DRAFTERS: Record<Provider, typeof draftOf> = {
  aws: drafter(awsConfigSchema, draftAws),
  azure: drafter(azureConfigSchema, draftAzure),
};

type Fault = Omit<Problem, 'file'>;

interface Converted {
  clusterId: string;
  objects: JsonObject[];
  assumed: string[];
  ignored: string[];
  needed: string[];
  warnings: string[];
}

export function convert(bytes: Uint8Array, choices: Choices): Converted | { problems: Fault[] } {
  let document: Document;
  try {
    document = readDocument(bytes);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { problems: [{ line: error.line, path: error.path, message: error.message }] };
  }
  const report = new Report(false);
  const draft = draftOf(document.value, choices, report);
  if (!draft || report.errors.length > 0)
    return { problems: report.errors.map((error) => ({ ...error, line: document.lineOf(error.path) })) };

  // This also drops the fields that are undefined.
  const objects: JsonObject[] = JSON.parse(JSON.stringify(draft.objects));
  const problems = objects.flatMap((object) => findingsOn(object, objects[0]));
  if (problems.length > 0) return { problems };
  const ignored = report.warnings.map((warning) => {
    const { path, message } = warning;
    if (!isAboutUnknownField(warning)) return `${formatPath(path)}: ${message}`;
    return FIELD_NAME.test(path.at(-1) ?? '')
      ? formatPath(path)
      : `the field on line ${document.lineOf(path)}`;
  });
  const { id: clusterId, assumed, needed, warnings } = draft;
  return { clusterId, objects, ignored, assumed: [...assumed], needed: [...needed], warnings: [...warnings] };
}

function drafter<Config>(
  schema: z.ZodType<Config>,
  draft: (config: Config, choices: Choices, report: Report) => Draft | undefined,
): typeof draftOf {
  return (value, choices, report) => {
    const config = read(schema, value, report);
    return config && draft(config, choices, report);
  };
}

function draftOf(value: Json, choices: Choices, report: Report): Draft | undefined {
  const [provider, ...others] = providersIn(objectAt(value, 'platform'));
  if (provider && others.length === 0) return DRAFTERS[provider](value, choices, report);
  report
    .at('platform')
    .error(`must have either ${PROVIDERS.join(' or ')}, since Drover runs Machines on those`);
  return undefined;
}

/** What `drover apply` would object to. A warning counts too: each means that a setting would be lost. */
function findingsOn(object: JsonObject, infrastructure: JsonObject | undefined): Fault[] {
  const { errors, warnings } = admitApply(object, {
    deleting: false,
    strict: true,
    infrastructure: infrastructure?.status as InfrastructureStatus,
  });
  const name = `the resulting ${textAt(object, 'kind')} ${textAt(object, 'metadata', 'name')}`;
  return [...errors, ...warnings].map((finding) => ({ ...finding, object: name }));
}
