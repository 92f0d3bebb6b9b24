import { z } from 'zod';

export const instanceFilterSchema = z.strictObject({
  cloud: z.string().optional(),
  region: z.string().optional(),
  state: z.string().optional(),
});

export const reasonSchema = z.strictObject({
  code: z.string().min(1).optional(),
  message: z.string().optional(),
});

export const instancePatchSchema = z.strictObject({
  /** The cloud's API denies that the instance exists. */
  hidden: z.boolean().optional(),
  /** The cloud's API refuses to terminate it. */
  protected: z.boolean().optional(),
  /** Keys to take off, as someone might in the console. */
  removeTags: z.array(z.string()).optional(),
});

export type InstanceFilter = z.output<typeof instanceFilterSchema>;
export type Reason = z.output<typeof reasonSchema>;
export type InstancePatch = z.output<typeof instancePatchSchema>;

/** Each cloud adds fields of its own. */
export interface InstanceTruth {
  cloud: string;
  id: string;
  region: string;
  state: string;
}

export interface InstanceHandle {
  truth(): InstanceTruth;
  terminate(reason: Reason): void;
  stop(reason: Reason): void;
  start(): void;
  update(patch: InstancePatch): void;
}

/** What the control API needs of a simulated cloud. */
export interface CloudControl {
  name: string;
  instances(): InstanceTruth[];
  instance(id: string): InstanceHandle | undefined;
  loadBalancers(): unknown[];
  /** Where a client makes more than instances: all that it could leak. */
  resources?(): unknown[];
  /** By the path under /control/. Each validates its input and gives what it made. */
  seeders: Record<string, (input: unknown) => unknown>;
}
