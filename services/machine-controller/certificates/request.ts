// A CertificateSigningRequest: the fields that Drover reads, and what its PKCS#10 asks for.
import type { KubeObject } from '../../../libs/kube/objects.js';

export const CLIENT_SIGNER = 'kubernetes.io/kube-apiserver-client-kubelet';
export const SERVING_SIGNER = 'kubernetes.io/kubelet-serving';

export const REQUESTS = '/apis/certificates.k8s.io/v1/certificatesigningrequests';

const NODE_USER_PREFIX = 'system:node:';

export interface SigningRequest extends KubeObject {
  spec: {
    /** PEM, in base64. */
    request: string;
    signerName: string;
    usages?: string[];
    /** The API server fills in who asked. */
    username?: string;
    groups?: string[];
  };
  status?: { conditions?: { type: string }[] };
}

export interface Pkcs10 {
  commonName: string;
  organizations: string[];
  dnsNames: string[];
  ips: string[];
}

/** Why a request stays pending. */
export interface Refusal {
  reason: string;
}

export type ReadPkcs10 = (base64: string) => Promise<Pkcs10 | Refusal>;

/** A kubelet's request on which nobody has decided. */
export function isPending({ metadata, spec, status }: SigningRequest): boolean {
  const decided = status?.conditions?.some(({ type }) => ['Approved', 'Denied', 'Failed'].includes(type));
  return [CLIENT_SIGNER, SERVING_SIGNER].includes(spec.signerName) && !decided && !metadata.deletionTimestamp;
}

/** Empty unless the common name is a Node's. */
export function nodeNameOf({ commonName }: Pkcs10): string {
  return commonName.startsWith(NODE_USER_PREFIX) ? commonName.slice(NODE_USER_PREFIX.length) : '';
}
