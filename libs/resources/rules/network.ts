import type { Json, JsonObject } from '../json.js';
import type { AdmissionContext, Manifest } from '../manifest.js';
import { networkSpecSchema } from '../network.js';
import { read } from '../schema/read.js';
import type { Report } from '../schema/report.js';

export function admitNetworkSpec(
  given: Json | undefined,
  _metadata: Manifest['metadata'],
  _context: AdmissionContext,
  report: Report,
): JsonObject | undefined {
  return read(networkSpecSchema, given, report);
}
