import type { IncomingHttpHeaders } from 'node:http';
import type { Target } from './target.js';
import type { User } from './user.js';

/** A request that has been authenticated and authorized. */
export interface Call extends Target {
  user: User;
  headers: IncomingHttpHeaders;
  body: string;
  /** The same body, if it came as Kubernetes' protobuf. Only reviews are read in that form. */
  protobuf?: Buffer;
}

export interface Answer {
  code?: number;
  body: object;
  warnings?: string[];
}
