// Reads the files that the TLS settings name, so that a wrong one is refused at the start and by name.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { messageOf, UserError } from '../util/errors.js';
import { variableOf } from './settings.js';

function read(key: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UserError(`cannot read ${variableOf(key)}: ${messageOf(error)}`);
  }
}

export function readAuthority(key: 'natsCaFile' | 'grpcCaFile', path: string): Buffer {
  const pem = read(key, path);
  try {
    new X509Certificate(pem.toString());
  } catch {
    throw new UserError(`${variableOf(key)} must name a file of PEM certificates, and ${path} is not one`);
  }
  return pem;
}

export interface ServerTlsSettings {
  grpcCertFile: string;
  grpcKeyFile: string;
}

/** Gives undefined where gRPC is served without TLS. */
export function readServerPair({ grpcCertFile, grpcKeyFile }: ServerTlsSettings) {
  if (!grpcCertFile && !grpcKeyFile) return undefined;
  const both = 'DROVER_GRPC_CERT_FILE and DROVER_GRPC_KEY_FILE';
  if (!grpcCertFile || !grpcKeyFile) throw new UserError(`${both} must be set together`);
  const pair = { cert: read('grpcCertFile', grpcCertFile), key: read('grpcKeyFile', grpcKeyFile) };
  try {
    createSecureContext(pair);
  } catch (error) {
    throw new UserError(`${both} must name a PEM certificate and its key: ${messageOf(error)}`);
  }
  return pair;
}
