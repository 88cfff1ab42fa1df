#!lua flags=no-writes
-- The first members of a sorted set whose time has come, each with that time. It is sent to every partition,
-- so it does without the other scripts' prelude. ARGV: how many, and then the tenants to pass over.
local time, limit, skipped, found = redis.call('TIME'), tonumber(ARGV[1]), {}, {}
for i = 2, #ARGV do skipped[ARGV[i]] = true end
local now = time[1] + time[2] / 1e6
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'WITHSCORES', 'LIMIT', 0, #ARGV > 1 and -1 or limit)
for i = 1, #due, 2 do
  if #found == limit then break end
  if not skipped[string.match(due[i], ' (.*)') or ''] then found[#found + 1] = {due[i + 1], due[i]} end
end
return found
