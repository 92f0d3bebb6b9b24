export async function runGetStrays(_options: object): Promise<void> {}
