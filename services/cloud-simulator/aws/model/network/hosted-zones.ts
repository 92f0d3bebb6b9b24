import type { Table } from '../../../core/store.js';
import { AwsError } from '../errors.js';
import { Lagged } from '../lagged.js';
import { mergeTags, type Tags } from '../tags.js';
import type { NetworkParts } from './parts.js';

export interface DnsRecord {
  /** With its final dot. */
  name: string;
  type: string;
  alias?: { dnsName: string; zoneId: string };
  values: string[];
}

export interface HostedZone {
  id: string;
  name: string;
  callerReference: string;
  comment?: string;
  /** Of its VPC. */
  region: string;
  vpcId: string;
  tags: Tags;
  records: DnsRecord[];
}

interface RecordChange {
  action: 'CREATE' | 'UPSERT' | 'DELETE';
  record: DnsRecord;
}

export const absoluteName = (name: string): string => name.toLowerCase().replace(/\.?$/, '.');

/** Route 53 sorts names by their labels, last first. */
export const sortKeyOf = (name: string): string => absoluteName(name).split('.').reverse().join('.');

const badBatch = (message: string) => new AwsError('InvalidChangeBatch', `[${message}]`);

/** Private zones. Route 53 has no regions. */
export class HostedZones {
  readonly rows: Lagged<HostedZone>;
  readonly #cloud: NetworkParts;
  /** A reference stays spent after its zone is deleted. */
  readonly #references: Table<true>;

  constructor(cloud: NetworkParts) {
    this.#cloud = cloud;
    this.rows = new Lagged(cloud.world, 'aws/hosted-zone', ({ id }) => id);
    this.#references = cloud.world.store.table('aws/caller-reference');
  }

  create(wanted: Omit<HostedZone, 'id' | 'tags' | 'records'>): HostedZone {
    const { name, callerReference, region, vpcId } = wanted;
    if (this.#references.get(callerReference)) {
      const message = 'A hosted zone has already been created with the specified caller reference.';
      throw new AwsError('HostedZoneAlreadyExists', message, 409);
    }
    if (!this.#cloud.network.vpcs.known(region, vpcId)) {
      throw new AwsError('InvalidVPCId', `The VPC ${vpcId} in region ${region} is invalid.`);
    }
    if (this.rows.all().some((zone) => zone.name === name && zone.vpcId === vpcId)) {
      const message = `The VPC ${vpcId} has already been associated with a hosted zone with the same domain name.`;
      throw new AwsError('ConflictingDomainExists', message);
    }
    this.#references.set(callerReference, true);
    const id = `Z0${this.#cloud.world.ids.hex(18).toUpperCase()}`;
    return this.rows.write({ ...wanted, id, tags: [], records: [] });
  }

  require(id: string, view: 'seen' | 'known'): HostedZone {
    const zone = this.rows[view](id);
    if (!zone) throw new AwsError('NoSuchHostedZone', `No hosted zone found with ID: ${id}`, 404);
    return zone;
  }

  delete(id: string): void {
    if (this.require(id, 'known').records.length > 0) {
      const message =
        'The specified hosted zone contains non-required resource record sets and so cannot be deleted.';
      throw new AwsError('HostedZoneNotEmpty', message);
    }
    this.rows.remove(id);
  }

  tag(id: string, tags: Tags): void {
    const zone = this.require(id, 'known');
    this.rows.write({ ...zone, tags: mergeTags(zone.tags, tags) });
  }

  /** All or nothing. */
  change(id: string, changes: RecordChange[]): void {
    const zone = this.require(id, 'known');
    let { records } = zone;
    for (const { action, record } of changes) {
      const what = `resource record set [name='${record.name}', type='${record.type}']`;
      if (!`.${record.name}`.endsWith(`.${zone.name}`))
        throw badBatch(`${what} is not permitted in zone ${zone.name}`);
      const present = records.find(({ name, type }) => name === record.name && type === record.type);
      if (action === 'CREATE' && present) throw badBatch(`Tried to create ${what} but it already exists`);
      if (action === 'DELETE' && JSON.stringify(present) !== JSON.stringify(record)) {
        const why = present ? 'the values provided do not match the current values' : 'it was not found';
        throw badBatch(`Tried to delete ${what} but ${why}`);
      }
      records = [...records.filter((one) => one !== present), ...(action === 'DELETE' ? [] : [record])];
    }
    this.rows.write({ ...zone, records });
  }
}
