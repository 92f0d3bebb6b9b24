import type { Account, Instance } from '../../gen/drover/v1/cloud.js';
import { cloudOf } from '../../providers/clouds.js';
import { placementOf } from '../../providers/placement.js';
import { Label } from '../../schema/well-known.js';
import type { JsonObject } from '../../util/json.js';
import { CATALOG, type Catalog, catalogRef } from '../catalog/state.js';
import type { Fleet } from '../fleet/fleet.js';
import { accountKey, accountOf } from '../machine/account.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';
import {
  type Offering,
  type Price,
  PriceBook,
  type PriceList,
  type Purchase,
  type Tariff,
} from './price-book.js';

export type { Market } from '../../resources/price-list.js';
export type { Offering, Price, Purchase } from './price-book.js';

const USUAL_CURRENCY = 'USD';

/** A year has 8,760 hours. */
export const HOURS_PER_MONTH = 730;

export function catalogOf(fleet: Fleet, account: Account): Catalog | undefined {
  const aggregate = fleet.get(catalogRef(account));
  return aggregate?.type === 'catalog' ? aggregate.state : undefined;
}

export function priceListsOf(fleet: Fleet): PriceList[] {
  return fleet
    .all('PriceList')
    .flatMap((each) => (each.type === 'resource' && !each.state.deletion ? (each.state as PriceList) : []))
    .sort((a, b) => (a.ref.name < b.ref.name ? -1 : 1));
}

/** The one currency in which prices are compared and added up. Drover converts none. */
export function currencyOf(fleet: Fleet): string {
  const stated = priceListsOf(fleet).find(({ spec }) => spec.currency && spec.prices?.length);
  const ofClouds = fleet
    .all(CATALOG)
    .flatMap((each) => (each.type === 'catalog' && each.state.currency) || [])
    .sort();
  return stated?.spec.currency || (ofClouds.includes(USUAL_CURRENCY) ? '' : ofClouds[0]) || USUAL_CURRENCY;
}

const shelves = new WeakMap<Fleet, { position: number; sources: object[]; books: Map<string, PriceBook> }>();

function shelfOf(fleet: Fleet) {
  const last = shelves.get(fleet);
  if (last?.position === fleet.position) return last;
  const sources = [...fleet.all(CATALOG), ...fleet.all('PriceList')];
  const stands =
    last?.sources.length === sources.length && last.sources.every((each, at) => each === sources[at]);
  const shelf = {
    position: fleet.position,
    sources,
    books: stands ? last.books : new Map<string, PriceBook>(),
  };
  shelves.set(fleet, shelf);
  return shelf;
}

/** The same object until a catalog or a PriceList changes. */
export function priceBookOf(fleet: Fleet, account: Account): PriceBook {
  const shelf = shelfOf(fleet);
  const key = accountKey(account);
  const book =
    shelf.books.get(key) ??
    new PriceBook(account, catalogOf(fleet, account), priceListsOf(fleet), currencyOf(fleet));
  shelf.books.set(key, book);
  return book;
}

/** What the set can buy in its zone and market, at its own tariff. Not every one suits its template. */
export function offeringsFor(fleet: Fleet, set: MachineSet, zone?: string): Offering[] {
  const purchase = nextPurchaseOf(fleet, set);
  return priceBookOf(fleet, accountOfSet(set))
    .offeringsIn(zone || purchase.zone, purchase.tariff)
    .filter(({ market }) => market === purchase.market);
}

/** What its VM costs, or will. Undefined if that is unknown, and never zero. */
export function priceOf(fleet: Fleet, machine: Machine): Price | undefined {
  return priceBookOf(fleet, accountOf(machine)).priceOf(purchaseOf(fleet, machine));
}

/** What one more Machine costs, by default of the template's size. */
export function nextPriceOf(fleet: Fleet, set: MachineSet, instanceType?: string): Price | undefined {
  const purchase = { ...nextPurchaseOf(fleet, set), ...(instanceType && { instanceType }) };
  return priceBookOf(fleet, accountOfSet(set)).priceOf(purchase);
}

/** Says where the type is sold instead. Undefined if it is sold in the zone, or that is unknown. */
export function notOffered(
  fleet: Fleet,
  account: Account,
  { instanceType, zone }: Purchase,
): string | undefined {
  const book = priceBookOf(fleet, account);
  const zones = book.zonesOf(instanceType);
  if (!zones || zones.includes(zone) || !book.knowsZone(zone)) return undefined;
  const others = zones.filter(Boolean);
  const instead = others.length > 0 ? `, only in ${others.join(', ')}` : '';
  return `${instanceType} is not offered to this account in ${zone || book.region}${instead}`;
}

export function accountOfSet({ ref, spec }: MachineSet): Account {
  const { provider, region, credentials } = placementOf(spec.template.spec.providerSpec.value, ref.namespace);
  return { provider, region, credentials };
}

/** Those that a set or a Machine names. */
export function accountsInUse(fleet: Fleet): Account[] {
  const accounts = [...fleet.machineSets().map(accountOfSet), ...fleet.machines().map(accountOf)];
  return [...new Map(accounts.map((account) => [accountKey(account), account])).values()];
}

/** The VM counts, where there is one: the providerSpec may have changed since its launch. */
export function purchaseOf(fleet: Fleet, machine: Machine): Purchase {
  const { value } = machine.spec.providerSpec;
  const { region } = priceBookOf(fleet, accountOf(machine));
  const asked = purchaseBy(value, machine.labels, region);
  const instance = machine.vm?.instance;
  if (!instance) return asked;
  return {
    instanceType: instance.instanceType || asked.instanceType,
    zone: cloudOf(value).ids.parse(instance.providerId)?.zone || asked.zone,
    market: instance.interruptible ? 'spot' : 'on-demand',
    tariff: billedAs(asked.tariff, instance),
  };
}

/** An image's licence shows only on a VM, and so does the zone of a subnet. */
export function nextPurchaseOf(fleet: Fleet, set: MachineSet): Purchase {
  const { metadata, spec } = set.spec.template;
  const { region } = priceBookOf(fleet, accountOfSet(set));
  const asked = purchaseBy(spec.providerSpec.value, metadata?.labels ?? {}, region);
  const newest = fleet.ownedBy(set.ref.uid).findLast(({ vm }) => vm?.seen);
  if (!newest) return asked;
  const seen = purchaseOf(fleet, newest);
  return { ...asked, zone: asked.zone || seen.zone, tariff: billedAs(asked.tariff, newest.vm?.instance) };
}

/** For a verdict on the template. A VM tells its zone only if it was placed as the template now asks. */
export function templatePurchaseOf(fleet: Fleet, set: MachineSet): Purchase {
  const { region } = priceBookOf(fleet, accountOfSet(set));
  const placeOf = (value: JsonObject) => JSON.stringify([purchaseBy(value, {}, region).zone, value.subnet]);
  const { value } = set.spec.template.spec.providerSpec;
  const alike = fleet
    .ownedBy(set.ref.uid)
    .findLast(({ vm, spec }) => vm?.seen && placeOf(spec.providerSpec.value) === placeOf(value));
  const { zone } = alike ? purchaseOf(fleet, alike) : purchaseBy(value, {}, region);
  return { ...nextPurchaseOf(fleet, set), zone };
}

function purchaseBy(value: JsonObject, labels: Record<string, string>, region: string): Purchase {
  const { machine } = cloudOf(value);
  const { zone, spot, system } = machine.nodeOf(value, region, '');
  const isWindows = system === 'windows' || labels[Label.osId]?.toLowerCase() === 'windows';
  return {
    instanceType: machine.instanceTypeOf(value),
    zone,
    market: spot ? 'spot' : 'on-demand',
    tariff: { os: isWindows ? 'windows' : 'linux', tenancy: machine.tenancyOf(value) },
  };
}

function billedAs({ os, tenancy }: Tariff, instance: Instance | undefined): Tariff {
  return { os: instance?.billing?.os ?? os, tenancy: instance?.billing?.tenancy ?? tenancy };
}
