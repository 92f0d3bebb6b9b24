// What Drover must know of a cloud outside its actuator. `value` is always a `providerSpec.value` of that cloud.

import type { z } from 'zod';
import type { Report } from '../schema/report.js';
import type { Json, JsonObject } from '../util/json.js';
import type { Aspect } from './aspects.js';
import type { SizeNeeds } from './suitability.js';

export interface Cloud {
  /** Its name in a sentence. */
  title: string;
  /** Where a secret is optional: the one that OpenShift defaults to. A new object gets it if it exists. */
  usualSecret?: string;
  schemas: {
    providerSpec: z.ZodType;
    /** Its field in a Network's spec. `zones` in it is the one thing that may grow. */
    network: z.ZodType;
    /** Its fields in an Infrastructure. */
    platformSpec: z.ZodType;
    platformStatus: z.ZodType;
  };
  checkPlatform(spec: JsonObject, status: JsonObject, at: Record<'spec' | 'status', Report>): void;
  /** Gives the value with its defaults, or undefined if it cannot be read. */
  admit(value: JsonObject, facts: MachineFacts, report: Report): JsonObject | undefined;
  ids: IdRules;
  machine: MachineRules;
  network: NetworkRules;
}

/** What a providerSpec's rules need to know of the Machine that will carry it. */
export interface MachineFacts {
  /** The length of the Machine's name, which may not be chosen yet. */
  nameLength: number;
  /** As much of the name as is known. */
  nameStem: string;
  namespace: string;
  /**
   * Whether the admitted value is new, and VMs are to be made from it. Only then do the cloud's limits
   * refuse it, so that a VM can be taken over, and an object that breaks one can still be scaled or let go.
   */
  asksForLaunch(value: JsonObject): boolean;
  labels: JsonObject;
  /** The Infrastructure's status. */
  infrastructure?: JsonObject;
}

export interface IdRules {
  /** Shown to a user who gives another. */
  form: string;
  /** `instanceId` is a path or a name that is the same for every spelling. `zone` is empty if the id names none. */
  parse(providerId: string): { instanceId: string; zone: string } | undefined;
  canonical(instanceId: string): string;
}

export interface MachineRules {
  specKind: string;
  /** How `status.providerStatus` is spelled. */
  providerStatus: Record<'apiVersion' | 'kind' | 'idField' | 'stateField' | 'createdCondition', string>;
  /** The reasons of the Events that the Machine API's provider raises. */
  eventReasons: Record<'created' | 'updated' | 'deleted', string>;
  /** The state that the actuator gives a VM which it no longer finds, where an ended one leaves no trace. */
  absentState?: string;
  /** The states of a stopped VM in which it is still charged for. */
  billedWhileStopped: string[];
  /** The most instances that one launch asks for. */
  launchSize: number;
  regionOf(value: JsonObject): string;
  instanceTypeOf(value: JsonObject): string;
  /** "default" for shared hardware that is billed by the hour. */
  tenancyOf(value: JsonObject): string;
  instanceTypeField: string;
  sizeNeedsOf(value: JsonObject): SizeNeeds;
  /** All that decides which image a launch gets, if that can change with time. Undefined for a fixed image. */
  imageQueryOf(value: JsonObject): JsonObject | undefined;
  /** The paths that get a default at creation. */
  defaultedFields: string[][];
  /** Finds what an update loses that `defaultedFields` cannot tell. `refuse` is for a field that must be given. */
  checkUpdate(
    value: JsonObject,
    stored: JsonObject,
    report: Report,
    refuse: (at: Report, stored: Json) => void,
  ): void;
  /** `seenZone` is the zone of an earlier VM, or empty. */
  nodeOf(value: JsonObject, region: string, seenZone: string): ExpectedVm;
  /** How Kubernetes named the cloud's disks before CSI, and the driver that attaches those now. */
  inTreeDisks: Record<'provisioner' | 'field' | 'idField' | 'driver', string>;
  /** Labels that differ between Nodes which are otherwise alike. */
  poolLabels: string[];
  /** How to tell a change that needs a new VM from another spelling, by field name. */
  drift: {
    /** Here an empty map or a zero is a choice. Anywhere else, it is how exports write "unset". */
    setWhenEmpty: string[];
    unsetWhenFalse: string[];
    /** The cloud ignores the case of these (P4). */
    caseless: string[];
  };
}

interface ExpectedVm {
  /** As in the Node's label. */
  zone: string;
  /** Those that the disk driver gives. */
  driverLabels?: Record<string, string>;
  /** As in the label kubernetes.io/os, where the providerSpec tells. */
  system?: string;
  spot: boolean;
  rootDiskGib: unknown;
}

/** `own` is the cloud's field in the Network's spec. */
export interface NetworkView<Own = JsonObject> {
  name: string;
  own: Own;
  wasReady: boolean;
  /** The ids of its resources that have this name. */
  idsOf(name: string): string[];
}

export interface NetworkRules<Own = JsonObject> {
  /** Without one, no secret means the SDK's default chain. */
  defaultSecret?: string;
  shortestPrefix: number;
  /** Besides those that no cloud allows. */
  reservedRanges: string[];
  fixedFields: string[];
  /** The kinds of resource that are made again when one is deleted by hand: a new one does all that it did. */
  remadeKinds: string[];
  /** Those of them that let traffic in. One that went alone may have been revoked on purpose, and stays away. */
  openingKinds?: string[];
  faultInName?(name: string, own: Own): string | undefined;
  regionOf(own: Own): string;
  /** Whether the value points into the Network, by name or by id. */
  refersTo(value: JsonObject, network: NetworkView<Own>): boolean;
  zonesUsedBy(value: JsonObject, network: NetworkView<Own>): string[];
  /** Whether its subnet has a name that a Network of this name would give it. */
  expects(value: JsonObject, name: string): boolean;
  /** Which of the things that the value names are among those that the Network has yet to make. */
  makes(
    value: JsonObject,
    network: NetworkView<Own>,
    resourceNames: string[],
  ): Partial<Record<Aspect, boolean>>;
}
