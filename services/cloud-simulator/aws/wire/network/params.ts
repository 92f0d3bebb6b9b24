import { z } from 'zod';
import type { LaunchFaults } from '../../../core/gateway.js';
import { invalidValue } from '../../model/errors.js';
import { checkTags, type Tags } from '../../model/tags.js';
import { type Action, type ActionContext, list, readParams } from '../action.js';
import { tagParam } from '../run-instances.js';
import type { XmlFields } from '../xml.js';

export const text = z.string().min(1);
export const clientToken = z.string().max(64).optional();

type Run<Shape extends z.ZodRawShape, Result> = (
  input: z.output<z.ZodObject<Shape>>,
  context: ActionContext,
  faults: LaunchFaults,
) => Result;

export function action<Shape extends z.ZodRawShape>(shape: Shape, run: Run<Shape, XmlFields>): Action {
  const schema = z.object(shape);
  return { run: (context, faults) => run(readParams(schema, context), context, faults) };
}

/** An action whose reply only says that it is done. */
export function command<Shape extends z.ZodRawShape>(shape: Shape, run: Run<Shape, void>): Action {
  return action(shape, (input, context, faults) => {
    run(input, context, faults);
    return context.service === 'ec2' ? { return: true } : {};
  });
}

/** Reads an EC2 create's TagSpecification as its tags. */
export const tagsFor = (resourceType: string) =>
  list(z.object({ ResourceType: text, Tag: list(tagParam) })).transform((specifications): Tags => {
    const wrong = specifications.find(({ ResourceType }) => ResourceType !== resourceType);
    if (wrong)
      throw invalidValue(`'${wrong.ResourceType}' is not a valid taggable resource type for this operation.`);
    const tags = specifications.flatMap(({ Tag }) => Tag);
    checkTags(tags);
    return tags;
  });
