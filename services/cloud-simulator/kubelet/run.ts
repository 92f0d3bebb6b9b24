import type { KubeApi } from '../../../libs/kube/api.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { World } from '../core/world.js';
import { attempts } from './attempts.js';
import { CertificateAgent } from './certificate-agent.js';
import { NodeAgent } from './node-agent.js';
import { PodAgent } from './pod-agent.js';
import type { LiveKubelet, Roster } from './roster.js';

/** A tick goes over every VM, so a large fleet has fewer. */
const tickMs = (vms: number) => Math.max(100, vms * 0.1);
const QUIET_MS = 10_000;

interface KubeletHost extends Pick<World, 'clock' | 'config'> {
  kubelets: Roster;
  save(): void;
}

interface KubeletOptions {
  /** Without a cluster nothing joins, but spot notices still run out. */
  api?: KubeApi;
  stop: AbortSignal;
  warn(message: string): void;
}

/** Plays the kubelet of every VM, until stopped. */
export function runKubelets(simulator: KubeletHost, { api, stop, warn }: KubeletOptions): void {
  let warnedAt = 0;
  // In an outage, every kubelet has the same to say.
  const onFailure = (error: unknown) => {
    if (stop.aborted || Date.now() - warnedAt < QUIET_MS) return;
    warnedAt = Date.now();
    warn(`a simulated kubelet failed, and will try again: ${messageOf(error)}`);
  };
  const serve = api && joinCluster(simulator, api, onFailure, stop);
  const tick = () => {
    try {
      const kubelets = simulator.kubelets.review();
      simulator.save();
      serve?.(kubelets);
    } catch (error) {
      onFailure(error);
    }
    timer = setTimeout(tick, tickMs(simulator.kubelets.size)).unref();
  };
  let timer = setTimeout(tick, tickMs(0)).unref();
  stop.addEventListener('abort', () => clearTimeout(timer));
}

function joinCluster(
  { clock, config, kubelets: roster }: KubeletHost,
  api: KubeApi,
  onFailure: (error: unknown) => void,
  stop: AbortSignal,
): (kubelets: LiveKubelet[]) => void {
  const parts = { api, clock, config, onFailure, attempt: attempts(onFailure) };
  const nodeAgent = new NodeAgent(parts, roster);
  const certificateAgent = new CertificateAgent(parts, roster);
  const podAgent = new PodAgent(parts);
  void nodeAgent.nodes.run(stop);
  void podAgent.pods.run(stop);
  return (kubelets) => {
    // While the API is away, the watches alone keep trying.
    if (!nodeAgent.nodes.fresh) return;
    const certified = kubelets.filter((kubelet) => certificateAgent.step(kubelet));
    const liveNodes = new Set(certified.flatMap((kubelet) => nodeAgent.step(kubelet) ?? []));
    if (podAgent.pods.fresh) podAgent.step(liveNodes);
  };
}
