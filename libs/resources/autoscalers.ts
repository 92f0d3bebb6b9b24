import { z } from 'zod';
import { count, duration, enabledOrDisabled, objectName, requiredText } from '../schema/fields.js';
import { KINDS } from './kinds.js';
import { MAX_REPLICAS } from './limits.js';

export const machineAutoscalerSpecSchema = z
  .object({
    minReplicas: count,
    maxReplicas: z.int32().min(1).max(MAX_REPLICAS),
    scaleTargetRef: z.object({
      apiVersion: z.literal(KINDS.MachineSet.apiVersion).default(KINDS.MachineSet.apiVersion),
      kind: z.literal('MachineSet'),
      name: objectName,
    }),
  })
  .refine(({ minReplicas, maxReplicas }) => maxReplicas >= minReplicas, {
    path: ['maxReplicas'],
    error: 'must not be below minReplicas',
  });

const isOrdered = ({ min, max }: { min: number; max: number }) => max >= min;
const INVERTED = { path: ['max'], error: 'must not be below min' };

const range = z.object({ min: count, max: count }).refine(isOrdered, INVERTED);
const gpuRange = z
  .object({ type: requiredText, min: count, max: z.int32().min(1) })
  .refine(isOrdered, INVERTED);

const fraction = z
  .string()
  .refine((text) => /^0?\.\d+$/.test(text) && Number(text) > 0, 'must be above 0 and below 1, such as "0.5"');

export const clusterAutoscalerSpecSchema = z.object({
  resourceLimits: z
    .object({
      maxNodesTotal: count.optional(),
      cores: range.optional(),
      /** In GiB. */
      memory: range.optional(),
      gpus: z.array(gpuRange).optional(),
    })
    .optional(),
  scaleDown: z
    .object({
      enabled: z.boolean(),
      delayAfterAdd: duration.optional(),
      delayAfterDelete: duration.optional(),
      delayAfterFailure: duration.optional(),
      unneededTime: duration.optional(),
      utilizationThreshold: fraction.optional(),
      cordonNodeBeforeTerminating: enabledOrDisabled.optional(),
    })
    .optional(),
  scaleUp: z.object({ newPodScaleUpDelay: duration.optional() }).optional(),
  maxPodGracePeriod: count.optional(),
  maxNodeProvisionTime: duration.optional(),
  podPriorityThreshold: z.int32().optional(),
  balanceSimilarNodeGroups: z.boolean().optional(),
  balancingIgnoredLabels: z.array(z.string()).optional(),
  ignoreDaemonsetsUtilization: z.boolean().optional(),
  skipNodesWithLocalStorage: z.boolean().optional(),
  expanders: z
    .array(z.enum(['LeastWaste', 'Priority', 'Random']))
    .refine((names) => new Set(names).size === names.length, 'must not name an expander twice')
    .optional(),
  enforceNodeGroupMinSize: enabledOrDisabled.optional(),
  startupTaints: z.array(requiredText).optional(),
  logVerbosity: count.optional(),
});

export type MachineAutoscalerSpec = z.infer<typeof machineAutoscalerSpecSchema>;
export type ClusterAutoscalerSpec = z.infer<typeof clusterAutoscalerSpecSchema>;

/** On the ClusterAutoscaler: scale-up chooses by price, and consolidation is on. */
export const OPTIMIZE_COST = 'drover.dev/optimize-cost';
