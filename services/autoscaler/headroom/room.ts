// Where the Headrooms' pods would go, after every real one. They never stay in the simulation.

import { TO_BE_DELETED, wasCordonedByDrover } from '../../../libs/kube/marks.js';
import { isDaemon } from '../../../libs/kube/pods.js';
import type { Node } from '../../../libs/kube/scheduling.js';
import { type Host, hostOf } from '../../../libs/scheduler/host.js';
import { CORDON } from '../../../libs/scheduler/node-rules.js';
import type { Simulation } from '../../../libs/scheduler/simulation.js';
import type { Forecast } from '../forecast.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Wanted } from './wanted.js';

export interface Room {
  wanted: Wanted;
  /** The name of a ready Node for each pod that one has room for. */
  ready: string[];
  upcoming: number;
  /** The unneeded Nodes that are being removed, and have room that it lacks. */
  reprieved: string[];
  missing: number;
}

export const describeShortage = ({ headroom }: Wanted) => `Headroom ${headroom.ref.name} needs the room`;

export const discarding = <T>(simulation: Simulation, work: () => T) => simulation.attempt(work, () => false);

/** Places as many as fit, and gives the host of each. */
function fill(simulation: Simulation, { pod }: Wanted, most: number, accept: (host: Host) => boolean) {
  const hosts: string[] = [];
  while (hosts.length < most) {
    const host = simulation.findHost(pod, accept);
    if (!host) break;
    simulation.place(pod, host);
    hosts.push(host);
  }
  return hosts;
}

/** Scale-up and scale-down both count with this, so that one does not undo the other. */
export function fillReadyNodes(all: Wanted[], { simulation, isHome }: Forecast): string[][] {
  const stays = (host: Host) => isHome(host) && !host.taints.some(({ key }) => key === TO_BE_DELETED);
  return all.map((wanted) => fill(simulation, wanted, wanted.pods, stays));
}

/** The pods stay where they are placed, so the caller must undo it. */
export function fillRoom(all: Wanted[], clusterState: ClusterState, forecast: Forecast): Room[] {
  const { simulation, isComing } = forecast;
  const onReady = fillReadyNodes(all, forecast);
  const rooms = all.map((wanted, index): Room => {
    const ready = onReady[index] ?? [];
    const upcoming = fill(simulation, wanted, wanted.pods - ready.length, isComing).length;
    return { wanted, ready, upcoming, reprieved: [], missing: wanted.pods - ready.length - upcoming };
  });
  if (rooms.every(({ missing }) => missing === 0)) return rooms;

  const spared = new Set(addUnneeded(clusterState, forecast));
  return rooms.map((room) => {
    const reprieved = fill(simulation, room.wanted, room.missing, ({ name }) => spared.has(name));
    const { upcoming, missing } = room;
    return { ...room, reprieved, upcoming: upcoming + reprieved.length, missing: missing - reprieved.length };
  });
}

/** Each as it would be if its removal were called off. Its pods have their room elsewhere already. */
function addUnneeded(
  { evacuating, nodeStates, podsByNode }: ClusterState,
  { simulation, displaced }: Forecast,
) {
  return [...evacuating]
    .filter((node) => !displaced.has(node) && nodeStates.get(node) === 'ready')
    .map((node) => {
      const { name } = node.metadata;
      simulation.addHost(uncordoned(node), podsByNode.get(name)?.filter(isDaemon) ?? []);
      return name;
    });
}

/** Someone else's cordon would stay. */
function uncordoned(node: Node): Host {
  const host = hostOf(node);
  const taints = host.taints.filter(({ key }) => key !== TO_BE_DELETED && key !== CORDON.key);
  return { ...host, taints, unschedulable: host.unschedulable && !wasCordonedByDrover(node) };
}
