// What the checks of `drover plan` and `drover doctor` are about, and how one is written down.
import { Check, CheckStatus } from '../gen/drover/v1/check.js';
import type { CloudError } from '../gen/drover/v1/cloud.js';

type OfAccount = 'credentials' | 'identity' | 'secret' | 'rights' | 'optional rights' | 'prices';
type OfSpec =
  | 'settings'
  | 'user data'
  | 'image'
  | 'size'
  | 'architecture'
  | 'subnet'
  | 'security groups'
  | 'application security groups'
  | 'load balancers'
  | 'resource group'
  | 'key pair'
  | 'instance profile'
  | 'managed identity'
  | 'encryption key'
  | 'quota'
  | 'addresses'
  | 'resources';
type OfCluster = 'connection' | 'certificates';
type OfDrover = 'accounts' | 'mode' | 'log' | 'disk' | 'durability' | 'replicas' | 'backup';
type OfTrial =
  'trial' | 'launch' | 'read by id' | 'read by token' | 'list' | 'boot' | 'token replay' | 'join' | 'removal';

export type Aspect = OfAccount | OfSpec | OfCluster | OfDrover | OfTrial;

/** A check before it is known what it is about. */
export type Verdict = Partial<Omit<Check, 'aspect'>> & Pick<Check, 'status'>;

const verdict =
  (status: CheckStatus) =>
  (found: string, remedy = ''): Verdict => ({ status, found, remedy });

export const passed = verdict(CheckStatus.OK);
export const warned = verdict(CheckStatus.WARNING);
export const failedCheck = verdict(CheckStatus.FAILED);
/** Takes the reason. */
export const notChecked = verdict(CheckStatus.NOT_CHECKED);

export const failedWith = (error: CloudError): Verdict => ({ status: CheckStatus.FAILED, error });

export const checkOf = (aspect: Aspect, outcome: Verdict): Check => Check.create({ ...outcome, aspect });

export const hasFailed = ({ status }: Verdict): boolean => status === CheckStatus.FAILED;
