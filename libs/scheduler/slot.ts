import type { Pod } from '../kube/scheduling.js';
import { AttachedVolumes, type Attachment, type VolumeLimits } from './attachments.js';
import { clash, type Footprint, type HostPort } from './footprint.js';
import type { Host } from './host.js';

/** A pod on a host. One pod object can be on many, as a template's are. */
export interface Resident {
  pod: Pod;
  footprint: Footprint;
  attachments: readonly Attachment[];
  slot: Slot;
}

/** A host in a simulation, with its pods and the room that they leave. */
export class Slot {
  readonly residents: Resident[] = [];
  readonly volumes: AttachedVolumes;
  private freePods: number;
  private freeCpu: number;
  private freeMemory: number;
  private readonly otherUse = new Map<string, number>();
  private readonly ports: HostPort[] = [];

  constructor(
    readonly host: Host,
    /** Its place in the order in which hosts were added. */
    readonly position: number,
    volumeLimits: VolumeLimits,
  ) {
    this.volumes = new AttachedVolumes(volumeLimits);
    this.freePods = host.allocatable.pods ?? 0;
    this.freeCpu = host.allocatable.cpu ?? 0;
    this.freeMemory = host.allocatable.memory ?? 0;
  }

  push(resident: Resident): void {
    this.residents.push(resident);
    this.charge(resident, 1);
    for (const port of resident.footprint.ports) this.ports.push(port);
  }

  pop(): Resident | undefined {
    const resident = this.residents.pop();
    if (!resident) return undefined;
    this.charge(resident, -1);
    for (const _ of resident.footprint.ports) this.ports.pop();
    return resident;
  }

  whyNoRoom({ cpu, memory, otherResources, ports }: Footprint): string | undefined {
    for (const wanted of ports) {
      if (this.ports.some((taken) => clash(taken, wanted))) {
        return "node(s) didn't have free ports for the requested pod ports";
      }
    }
    if (this.freePods < 1) return 'Too many pods';
    // A pod that asks for none of a resource fits a node that is short of it.
    if (cpu > 0 && cpu > this.freeCpu) return 'Insufficient cpu';
    if (memory > 0 && memory > this.freeMemory) return 'Insufficient memory';
    for (const [name, amount] of otherResources) {
      if (amount > (this.host.allocatable[name] ?? 0) - (this.otherUse.get(name) ?? 0))
        return `Insufficient ${name}`;
    }
    return undefined;
  }

  roomFor(resource: string): number {
    if (resource === 'cpu') return this.freeCpu;
    if (resource === 'memory') return this.freeMemory;
    if (resource === 'pods') return this.freePods;
    return (this.host.allocatable[resource] ?? 0) - (this.otherUse.get(resource) ?? 0);
  }

  private charge({ footprint, attachments }: Resident, sign: number): void {
    const { cpu, memory, otherResources } = footprint;
    this.volumes.add(attachments, sign);
    this.freePods -= sign;
    this.freeCpu -= sign * cpu;
    this.freeMemory -= sign * memory;
    for (const [name, amount] of otherResources) {
      this.otherUse.set(name, (this.otherUse.get(name) ?? 0) + sign * amount);
    }
  }
}
