import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { ApplyResponse, Finding } from '../../../libs/gen/drover/v1/controller.js';
import { FieldValidation } from '../../../libs/gen/drover/v1/objects.js';
import { badRequest, invalid } from '../../../libs/kube/status.js';
import { isAboutUnknownField } from '../../../libs/schema/report.js';

const fieldOf = ({ path }: Finding) => path.join('.').replace(/\.(\d+)(?=\.|$)/g, '[$1]');

/** OpenShift's schema leaves a providerSpec open, so files that it accepts strictly have unknown keys there. */
const isOutsideSchema = (finding: Finding) =>
  isAboutUnknownField(finding) && !fieldOf(finding).includes('providerSpec.value.');

const describeUnknown = (finding: Finding) =>
  `unknown field "${fieldOf(finding)}"${finding.message.replace(/^[^;]*/, '')}`;

export const invalidFor = (object: Pick<ObjectRef, 'kind' | 'name'>, errors: Finding[]) =>
  invalid(
    object,
    errors.map((error) => ({ field: fieldOf(error), message: error.message })),
  );

/** Gives the warnings for the client, or throws. */
export function judge(
  object: ObjectRef,
  { warnings, errors }: ApplyResponse,
  validation: FieldValidation,
): string[] {
  const unknown = warnings.filter(isOutsideSchema);
  if (validation === FieldValidation.STRICT && unknown.length > 0) {
    const reasons = unknown.map(describeUnknown).join(', ');
    throw badRequest(`the object cannot be handled as a ${object.kind}: strict decoding error: ${reasons}`);
  }
  if (errors.length > 0) throw invalidFor(object, errors);
  return warnings.flatMap((warning) => {
    if (!unknown.includes(warning)) return [fieldOf(warning), warning.message].filter(Boolean).join(': ');
    return validation === FieldValidation.IGNORE ? [] : describeUnknown(warning);
  });
}
