import { MAX_ZONES } from '../../libs/providers/aws/network.js';
import { AWS_SPEC_KIND } from '../../libs/providers/aws/provider-spec.js';
import type { Report } from '../../libs/schema/report.js';
import type { AwsConfig, AwsMachines } from './aws-schema.js';
import {
  type Choices,
  Draft,
  distinct,
  nonEmpty,
  overlay,
  resourceTagsOf,
  USER_DATA_SECRET,
} from './draft.js';

const CREDENTIALS = { name: 'aws-cloud-credentials' };
const DEFAULT_TYPES = { amd64: 'm6i.xlarge', arm64: 'm6g.xlarge' };
const DEFAULT_VOLUME = { size: 120, type: 'gp3' };
const NETWORK = { shortestPrefix: 16, longestPrefix: 24 };

type Platform = AwsConfig['platform']['aws'];

const byName = (name: string) => ({ filters: [{ name: 'tag:Name', values: [name] }] });

export function draftAws(config: AwsConfig, choices: Choices, report: Report): Draft {
  const { aws } = config.platform;
  const { region, defaultMachinePlatform: defaults } = aws;
  const draft = new Draft(config, region, choices, report);
  const subnets = existingSubnets(aws, draft);
  const pools = draft.workerPools(config.compute).map((pool) => {
    const own = pool.platform?.aws;
    const settings = {
      ...overlay(defaults, own),
      rootVolume: overlay(defaults?.rootVolume, own?.rootVolume),
    };
    const zones = distinct(choices.zones ?? settings.zones ?? (subnets ? [] : guessZones(region, draft)));
    for (const zone of zones.filter((each) => !each.startsWith(region)))
      pool.at.error(`the zone ${zone} is not in the region ${region}`);
    return { ...pool, settings, zones };
  });

  draft.needed.add(`the secret ${draft.namespace}/${CREDENTIALS.name}, with credentials for AWS`);
  draft.addInfrastructure('AWS', {
    region,
    serviceEndpoints: nonEmpty(aws.serviceEndpoints),
    resourceTags: resourceTagsOf(aws.userTags),
  });
  if (!subnets) addNetwork(draft, region, distinct(pools.flatMap(({ zones }) => zones)));

  for (const pool of pools) {
    const image = choices.image || pool.settings.amiID || aws.amiID;
    if (!image) {
      const why = 'is required, since Drover has no list of images; set it, or give --image';
      report.at('platform', 'aws', 'amiID').error(why);
    }
    const instanceType = draft.instanceType(pool.settings.type, DEFAULT_TYPES[pool.architecture]);
    const shared = {
      kind: AWS_SPEC_KIND,
      instanceType,
      ami: { id: image },
      ...settingsOf(pool.settings, draft),
    };
    const places = placesOf(draft.id, pool.zones, subnets).map(({ suffix, availabilityZone, subnet }) => ({
      suffix,
      providerSpec: { ...shared, placement: { region, availabilityZone }, subnet },
    }));
    draft.addMachineSets(pool, places);
  }
  return draft;
}

/** Which zones a region has is known only to AWS, and this command asks no cloud. */
function guessZones(region: string, draft: Draft): string[] {
  const zones = ['a', 'b', 'c'].map((letter) => `${region}${letter}`);
  draft.warnings.add(
    `the file names no zones, so ${zones.join(', ')} are a guess; if your account lacks one, give --zones`,
  );
  return zones;
}

/** Those for workers. Undefined if the file names none, and so wants a Network. */
function existingSubnets({ subnets = [], vpc }: Platform, draft: Draft): string[] | undefined {
  const at = draft.report.at('platform', 'aws');
  const newer = nonEmpty(vpc?.subnets);
  if (newer && subnets.length > 0) at.at('subnets').error('cannot be combined with vpc.subnets');
  const all = newer ?? subnets.map((id) => ({ id, roles: [] }));
  if (all.length === 0) return undefined;

  const hasRoles = all.some(({ roles }) => roles?.length);
  const chosen = all.filter(({ roles }) => !hasRoles || roles?.some(({ type }) => type === 'ClusterNode'));
  const ids = distinct(chosen.map(({ id }) => id));
  if (ids.length === 0) at.at('vpc', 'subnets').error('needs a subnet with the role ClusterNode');
  if (!hasRoles && ids.length > 1)
    draft.warnings.add(
      'workers may go into any of the subnets, since the file does not say which are public; list only private ones',
    );
  draft.needed.add(`the subnets ${ids.join(', ')}, so no Network is printed`);
  draft.needed.add(`a security group in their VPC with the tag Name=${draft.id}-worker-sg`);
  draft.skipMachineNetwork();
  return ids;
}

function addNetwork(draft: Draft, region: string, zones: string[]): void {
  const { cidr, at } = draft.machineNetwork();
  const { shortestPrefix, longestPrefix } = NETWORK;
  const prefix = Number(cidr.split('/')[1]);
  if (prefix < shortestPrefix || prefix > longestPrefix)
    at.error(`must be from /${shortestPrefix} to /${longestPrefix} for a Network on AWS`);
  if (zones.length > MAX_ZONES)
    draft.report.at('compute').error(`names ${zones.length} zones, and a Network has at most ${MAX_ZONES}`);
  draft.addNetwork({
    cidr,
    credentialsSecret: CREDENTIALS,
    aws: { region, zones, privateDomain: draft.domain },
  });
}

/** The file does not say which zone an existing subnet is in, so with zones the launch picks by a filter. */
function placesOf(id: string, zones: string[], subnets: string[] | undefined) {
  if (subnets && zones.length === 0) {
    return subnets.map((each) => ({
      suffix: each.replace(/^subnet-/, ''),
      availabilityZone: undefined,
      subnet: { id: each },
    }));
  }
  return zones.map((zone) => ({
    suffix: zone,
    availabilityZone: zone,
    subnet: subnets ? { filters: [{ name: 'subnet-id', values: subnets }] } : byName(`${id}-private-${zone}`),
  }));
}

function settingsOf(settings: AwsMachines, draft: Draft) {
  const { iamProfile = `${draft.id}-worker-profile`, additionalSecurityGroupIDs: groups = [] } = settings;
  const { size, type, iops, throughput, kmsKeyARN } = { ...DEFAULT_VOLUME, ...settings.rootVolume };
  const authentication = settings.metadataService?.authentication;
  draft.needed.add(`the instance profile ${iamProfile}`);
  for (const group of groups) draft.needed.add(`the security group ${group}`);
  const kmsKey = kmsKeyARN && { arn: kmsKeyARN };
  return {
    securityGroups: [byName(`${draft.id}-worker-sg`), ...groups.map((id) => ({ id }))],
    iamInstanceProfile: { id: iamProfile },
    blockDevices: [
      {
        ebs: { volumeSize: size, volumeType: type, iops, throughputMib: throughput, encrypted: true, kmsKey },
      },
    ],
    metadataServiceOptions: authentication && { authentication },
    credentialsSecret: CREDENTIALS,
    userDataSecret: { name: USER_DATA_SECRET },
  };
}
