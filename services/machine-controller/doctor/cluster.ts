// Whether the attached cluster lets Drover work, and lets new kubelets in.
import type { Check } from '../../../libs/gen/drover/v1/check.js';
import { IN_CLUSTER, type KubeApi, tolerate } from '../../../libs/kube/api.js';
import { MACHINE_API_SERVICE, servesOwnMachines } from '../../../libs/kube/machine-api.js';
import { isObserveOnly } from '../../../libs/model/fleet/mode.js';
import {
  checkOf,
  failedCheck,
  notChecked,
  passed,
  type Verdict,
  warned,
} from '../../../libs/providers/aspects.js';
import { DEFAULT_NAMESPACE, PRIORITIES } from '../../../libs/schema/well-known.js';
import { messageOf } from '../../../libs/util/errors.js';
import { counted } from '../../../libs/util/text.js';
import { CLIENT_SIGNER, isPending, SERVING_SIGNER, type SigningRequest } from '../certificates/request.js';
import type { World } from '../shell/decision.js';

export interface ClusterSetUp {
  /** Not held back by observe-only mode: an access review is a POST, though it stores nothing. */
  kube: KubeApi | undefined;
  kubeconfig: string;
  approveCertificates: boolean;
}

const CERTIFICATES = 'certificates.k8s.io';
const SIGNERS = [CLIENT_SIGNER, SERVING_SIGNER];
/** Whoever has this role has kube-controller-manager approve a new kubelet's request. */
const AUTO_APPROVAL = 'system:certificates.k8s.io:certificatesigningrequests:nodeclient';
const LONG_PENDING_MS = 5 * 60_000;
const APPROVE = 'Start Drover with --approve-certificates.';

interface Right {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  name?: string;
  namespace?: string;
}

const rights = (verbs: string[], group: string, paths: string[], name?: string): Right[] =>
  paths.flatMap((path) => {
    const [resource = '', subresource] = path.split('/');
    return verbs.map((verb) => ({ verb, group, resource, subresource, name }));
  });

export function controllerRights(acts: boolean, approves: boolean): Right[] {
  return [
    ...rights(['get', 'list', 'watch'], '', ['nodes']),
    ...rights(['list'], '', ['pods', 'namespaces']),
    ...rights(['get', 'list'], '', ['persistentvolumes', 'persistentvolumeclaims']),
    ...rights(['list'], 'policy', ['poddisruptionbudgets']),
    ...rights(['list'], 'storage.k8s.io', ['storageclasses', 'csinodes']),
    ...rights(['get'], '', ['namespaces'], 'kube-system'),
    ...(acts
      ? [...rights(['patch', 'delete'], '', ['nodes']), ...rights(['create'], '', ['pods/eviction'])]
      : []),
    ...rights(['list'], CERTIFICATES, ['certificatesigningrequests']),
    ...(approves ? rights(['get', 'watch'], CERTIFICATES, ['certificatesigningrequests']) : []),
    ...(acts && approves
      ? [
          ...rights(['update'], CERTIFICATES, ['certificatesigningrequests/approval']),
          ...SIGNERS.flatMap((signer) => rights(['approve'], CERTIFICATES, ['signers'], signer)),
        ]
      : []),
  ];
}

/** Needed where the cluster serves Machines of its own. */
export const RIVAL_RIGHTS = [
  ...rights(['list', 'watch'], 'machine.openshift.io', ['machines']),
  ...rights(['get'], 'apiregistration.k8s.io', ['apiservices'], MACHINE_API_SERVICE),
];

/** Beyond the controller's. */
export function autoscalerRights(acts: boolean): Right[] {
  const watch = (group: string, ...resources: string[]) => rights(['list', 'watch'], group, resources);
  return [
    ...watch(
      '',
      'pods',
      'namespaces',
      'persistentvolumes',
      'persistentvolumeclaims',
      'replicationcontrollers',
    ),
    ...watch('apps', 'daemonsets', 'replicasets', 'statefulsets'),
    ...watch('batch', 'jobs'),
    ...watch('policy', 'poddisruptionbudgets'),
    ...watch('storage.k8s.io', 'storageclasses', 'csinodes', 'csidrivers'),
    ...watch('', 'configmaps').map((right) => ({ ...right, name: PRIORITIES, namespace: DEFAULT_NAMESPACE })),
    ...(acts
      ? [...rights(['create'], '', ['events']), ...rights(['patch'], '', ['nodes', 'pods/status'])]
      : []),
  ];
}

export async function checkCluster(world: World, setUp: ClusterSetUp): Promise<Check[]> {
  const { kube, kubeconfig, approveCertificates } = setUp;
  const rest = (why: string) => [
    checkOf('rights', notChecked(why)),
    checkOf('certificates', notChecked(why)),
  ];
  if (!kube) {
    const detached = warned(
      'no cluster is attached, so no Node is drained, healed or autoscaled',
      'Start Drover with --kubeconfig.',
    );
    return [checkOf('connection', detached), ...rest('no cluster is attached')];
  }
  const acts = !isObserveOnly(world.fleet);
  try {
    const { gitVersion } = await kube.request<{ gitVersion: string }>('GET', '/version');
    const ownMachines = await servesOwnMachines(kube).catch(
      () => world.fleet.cluster().servesMachines ?? false,
    );
    const verdicts = await checkRights(kube, 'the controller', [
      ...controllerRights(acts, approveCertificates),
      ...(ownMachines ? RIVAL_RIGHTS : []),
    ]);
    if (world.fleet.count('ClusterAutoscaler') > 0) {
      verdicts.push(
        ...(kubeconfig === IN_CLUSTER || (await isControllersOwn(kube))
          ? [notChecked('the autoscaler has an account of its own', 'Its log names any right that it lacks.')]
          : await checkRights(kube, 'the autoscaler', autoscalerRights(acts))),
      );
    }
    return [
      checkOf('connection', passed(`Kubernetes ${gitVersion}`)),
      ...verdicts.map((each) => checkOf('rights', each)),
      checkOf('certificates', await checkApproval(kube, world, approveCertificates, ownMachines)),
    ];
  } catch (error) {
    const lost = failedCheck(messageOf(error), "Mend the API server or Drover's kubeconfig.");
    return [checkOf('connection', lost), ...rest('the Kubernetes API cannot be read')];
  }
}

/** A user that is named after the controller, as the chart's is, does not serve the autoscaler too. */
async function isControllersOwn(kube: KubeApi): Promise<boolean> {
  const review = await kube
    .request<{ status: { userInfo?: { username?: string } } }>(
      'POST',
      '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      { body: {} },
    )
    .catch(tolerate(403, 404));
  return review?.status.userInfo?.username?.endsWith('machine-controller') ?? false;
}

async function checkRights(kube: KubeApi, who: string, wanted: Right[]): Promise<Verdict[]> {
  const answers = await Promise.all(
    wanted.map((resourceAttributes) =>
      kube
        .request<{ status: { allowed: boolean } }>(
          'POST',
          '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
          { body: { spec: { resourceAttributes } } },
        )
        .catch(tolerate(403)),
    ),
  );
  if (answers.includes(undefined)) return [notChecked("the kubeconfig's user may not ask what it may do")];
  const lacking = wanted.filter((_, index) => !answers[index]?.status.allowed);
  if (lacking.length === 0) return [passed(`${who} has all ${wanted.length} that it needs`)];
  return lacking.map(({ verb, group, resource, subresource, name, namespace }) => {
    const what = `${resource}${subresource ? `/${subresource}` : ''}${group && `.${group}`}${name ? ` ${name}` : ''}`;
    return failedCheck(
      `${who} may not ${verb} ${what}`,
      `Grant that to the kubeconfig's user, in ${namespace ? `the namespace ${namespace}` : 'the whole cluster'}.`,
    );
  });
}

async function checkApproval(
  kube: KubeApi,
  { fleet, now }: World,
  approves: boolean,
  ownMachines: boolean,
): Promise<Verdict> {
  if (approves)
    return isObserveOnly(fleet)
      ? warned('Drover approves no kubelet while it only observes')
      : passed("Drover approves its Machines' kubelets");

  const list = async <Item>(path: string) =>
    (await kube.request<{ items: Item[] }>('GET', path).catch(tolerate(403)))?.items;
  const [{ groups }, requests, bindings] = await Promise.all([
    kube.request<{ groups: { name: string }[] }>('GET', '/apis'),
    list<SigningRequest>(`/apis/${CERTIFICATES}/v1/certificatesigningrequests`),
    list<{ metadata: { name: string }; roleRef: { name: string }; subjects?: unknown[] }>(
      '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings',
    ),
  ]);
  // Drover's own API serves the group config.openshift.io too, so another tells OpenShift.
  if (ownMachines || groups.some(({ name }) => name === 'machineconfiguration.openshift.io'))
    return failedCheck(
      "OpenShift approves only the kubelets of its own Machines, so none of Drover's can join",
      APPROVE,
    );
  const waiting = requests?.find(
    (each) =>
      each.spec.signerName === CLIENT_SIGNER &&
      isPending(each) &&
      now - Date.parse(each.metadata.creationTimestamp) > LONG_PENDING_MS,
  );
  if (waiting)
    return failedCheck(
      `nobody has approved the kubelet's request ${waiting.metadata.name} since ${waiting.metadata.creationTimestamp}`,
      APPROVE,
    );
  const binding = bindings?.find(
    ({ roleRef, subjects }) => roleRef.name === AUTO_APPROVAL && subjects?.length,
  );
  if (binding)
    return passed(
      `kube-controller-manager approves new kubelets, by the ClusterRoleBinding ${binding.metadata.name}`,
    );
  const joined = fleet.machines().filter(({ vm, node }) => node && vm && !vm.takenOver).length;
  if (joined > 0)
    return passed(
      `Drover approves none, but ${counted(joined, 'Machine')} that it launched joined all the same`,
    );
  const remedy = `Try "drover doctor --launch". If the Machine does not join: ${APPROVE}`;
  return bindings
    ? warned('neither Drover nor kube-controller-manager approves new kubelets', remedy)
    : notChecked('Drover approves no kubelet, and may not list ClusterRoleBindings to see who does', remedy);
}
