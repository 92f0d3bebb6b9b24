export interface User {
  name: string;
  /** Who decides what it may do: one of Drover's two roles, or the cluster's RBAC. */
  role: 'admin' | 'viewer' | 'cluster';
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}
