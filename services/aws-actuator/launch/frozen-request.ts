import type { RunInstancesRequest } from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { parseResolved } from '../../../libs/cloud-call/inputs.js';
import { LAUNCH_TAG } from '../tags.js';
import type { RunInput } from './run-input.js';

const frozenRequestSchema = z.object({
  runInstances: z.custom<RunInput>((value) => typeof value === 'object' && value !== null),
  userDataSecret: z.object({ namespace: z.string(), name: z.string() }),
  clusterId: z.string(),
  /** The most instances to ask for. Members beyond it are left over, as in any partial launch. */
  maxCount: z.int().min(1).optional(),
});

/** A resolved request, as the log stores it. Open launches outlive an upgrade, so only add to it. */
export type FrozenRequest = z.infer<typeof frozenRequestSchema>;

export function thaw(requestJson: string): FrozenRequest {
  return parseResolved(frozenRequestSchema, requestJson);
}

/** A replay must have the same parameters, so this depends on nothing but its arguments. */
export function attemptOf(
  input: RunInput,
  launchId: string,
  count: number,
  userData: string,
): RunInstancesRequest {
  return {
    ...input,
    MinCount: 1,
    MaxCount: count,
    ClientToken: launchId,
    UserData: userData || undefined,
    TagSpecifications: input.TagSpecifications?.map(({ ResourceType, Tags = [] }) => ({
      ResourceType,
      Tags: [...Tags, { Key: LAUNCH_TAG, Value: launchId }],
    })),
  };
}
