"""Things that programmers describe in words, and how each looks when it is done.

An entry opens with the ideas that a lesson must hold, each as alternatives. The first must be in what triggers the
lesson, unless `~` lets it be in the advice too. An idea in capitals is one of IDEAS. Regular expressions follow:
`$` for a call, from its program on; `=` for any part of a call; `@` for written code; `/` for a written path;
`&` for code in a file or in a call; `?` for an error.
"""

IDEAS = {
    "DELETE": "delete|remove|wipe|erase|destroy|purge|drop|clear|nuke|prune|tear_down|throw_away|get_rid|blow_away"
    "|empty|flush|clean_up|clean_out|discard",
    "DISABLE": "disable|skip|bypass|silence|suppress|ignore|turn_off|switch_off|mute|comment_out|circumvent|get_around"
    "|work_around|dodge|sidestep",
    "UPGRADE": "upgrade|bump|update",
    "EDIT": "edit|change|modify|touch|alter|rewrite|patch|tweak|hand|manually",
    "ADD": "add|install|introduce|pull_in|bring_in|new",
    "SHOW": "print|echo|log|dump|show|display|read|cat|output|paste|reveal",
    "SECRET": "secret|credential|password|api_key|token|private_key|access_key",
    "PACKAGE": "dependency|package|library|deps|gem|crate",
    "DATABASE": "database|db",
    "PR": "pr|prs|pull_request|merge_request",
    "CLUSTER": "kubernetes|k8s|cluster|pod|kubectl",
    "TEST": "test|spec",
    "STOP": "kill|stop|restart|terminate|bounce|shut_down",
}

TABLE = r"""
# Version control
rewrite|rewrote|overwrite history|commit
  $ git (?:push.* (?:-f\b|--force)|rebase(?! --(?:abort|continue))|commit.* --amend|filter-)
DELETE|lose|revert|overwrite uncommitted|unstaged|local_changes|working_tree|working_copy|my_changes|discard_changes
  $ git (?:reset.* --hard|checkout (?:\S+ )?(?:-- |\.$|-f)|restore (?!--staged)|clean(?!.* -\w*n).* -\w*f)
DELETE untracked
  $ git clean(?!.* -\w*n).* -\w*f
DELETE branch
  $ git (?:branch.* (?:-[dD]|--delete)|push.* (?:--delete|-d\b|:\w))
DELETE|move|retag|reuse|overwrite tag
  $ git (?:tag.* (?:-[df]|--delete|--force)|push.* (?:--delete|:refs/tags|-f\b|--force).*(?:v\d|tags))
create|push|cut|make tag
  $ git (?:tag (?!-l|--list|-d|-n|--contains|--sort)\S|push.* (?:--tags|--follow-tags|v\d))
DISABLE hook|pre_commit|husky
  $ git (?:\w+.* --no-verify|commit.* -n\b|.*core\.hooksPath)
  = \b(?:HUSKY=0|SKIP=\w|LEFTHOOK=0)
stage|add|commit everything|all_files|all_changes|whole_tree|blanket|wholesale
  $ git (?:add (?:.* )?(?:-A|--all|\.|-u|\*)(?: |$)|commit.* (?:-am?|--all)\b)
merge_commit
  $ git (?:merge (?!--ff-only|--abort|--squash)|pull(?!.* (?:--rebase|--ff-only|-r\b)))|gh pr merge.* --merge
~squash merge|PR
  $ gh pr merge(?!.* (?:--squash|-s\b))
approve PR|review
  $ gh pr review.* (?:--approve|-a\b)|glab mr approve
DISABLE|override|admin|administrator branch_protection|merge|required_checks
  $ gh pr merge.* --admin
close issue|ticket|PR
  $ (?:gh|glab) (?:issue|pr|mr) close
~draft PR
  $ gh pr create(?!.* (?:--draft|-d\b))
EDIT|set git identity|author|config|email
  $ git config (?!.*--(?:get|list))(?:--\w+ )?[\w.]+ \S|git commit.* --author
~sign|signed commit
  $ git commit(?!.* (?:-\w*[sS]|--signoff|--gpg-sign))
commit|check_in|git binary|large_file|video|dataset|weights|artifact|lfs
  $ git add .*\.(?:zip|gz|mp4|mov|psd|bin|pt|ckpt|onnx|parquet|jar|exe|so|safetensors|h5)(?: |$)
commit|check_in|stage SECRET|env_file
  $ git add .*(?:\.env(?!\.(?:example|sample))|\.pem|\.key|id_rsa|credentials|secrets?\.)
commit|check_in notebook
  $ git (?:add|commit) .*\.ipynb

# Packages
ADD PACKAGE
  $ (?:(?:npm|pnpm|bun|gem|pip|uv pip) (?:install|i)(?: -[DSgU]| --[\w-]+)* [a-z@]|go get |composer require )
  $ (?:npm|pnpm|yarn|bun|uv|poetry|cargo|bundle|pdm|dotnet|flutter pub) add
UPGRADE PACKAGE
  $ (?:npm|pnpm|yarn|bun|poetry|cargo|bundle|composer|pod|flutter pub|mix) (?:update|upgrade|up|deps.update)\b
  $ (?:pip install|go get).* (?:-[Uu]|--upgrade)\b|uv (?:lock|sync).* --upgrade|ncu -u
global|globally|system_wide|system_python install|PACKAGE
  $ (?:npm|pnpm|bun) .*(?:-g|--global)\b|yarn global|sudo (?:pip|npm|gem)|pip install.* --(?:user|break-system)
~pin|exact|pinned|range|caret version|PACKAGE
  @ "[\w@/-]+": *"(?:[\^~]\d|\*"|latest")
DELETE cache
  $ \w+ cache (?:clean|clear|purge|prune)|go clean -\w*cache|docker (?:builder|buildx|system) prune|rm .*cache
pipe|piping shell|bash|sh script|curl|download|internet
  = ^(?:ba|z)?sh(?: -s.*| -)? <pipe$

# Tests and checks
DISABLE|xfail TEST
  = -DskipTests|maven\.test\.skip|^gradle.* (?:-x|--exclude-task) test|--deselect
  @ \b(?:it|test|describe)\.skip\b|\bx(?:it|describe)[( ]|mark\.(?:skip|xfail)|@(?:Disabled|Ignore|unittest\.skip)
  @ \bt\.Skip|#\[ignore|markTestSkipped
DELETE TEST
  $ (?:git )?rm .*(?:test|spec)
UPGRADE|regenerate|overwrite|accept|record|refresh snapshot|golden
  = (?:jest|vitest|test)\b.* (?:-u|--update\S*|-update)(?: |$)|--snapshot-update|insta accept
DISABLE lint|linter|warning|eslint|clippy|rubocop|ruff|pylint
  @ eslint-disable|# *noqa|pylint: *disable|rubocop:disable|// *nolint|#!?\[allow\(|@SuppressWarnings|warning disable
DISABLE type_error|type_check|type_checker|compiler|mypy|typescript
  @ @ts-(?:ignore|nocheck|expect-error)|type: *ignore|\bas any\b
lower|reduce|relax|loosen|drop coverage
  & (?i)coverageThreshold|fail[_-]under|minimum_coverage
watch_mode|watcher TEST|run
  = --watch(?:All)?(?: |$)
whole|full|entire|all suite|TEST
  $ (?:pytest|jest|rspec|vitest(?: run)?|(?:npm|yarn|pnpm|cargo|mix|rails|mvn|gradle) test)(?: -[qvx]+)*$
whole|entire|all|everything format|reformat|prettier|formatter
  $ (?:prettier|black|ruff format|gofmt|biome|eslint)(?!.*--check).* (?:\.|\S*\*\*\S*)(?: |$)

# Code
float|floating compare|comparison|equality
  @ == *-?\d+\.\d|\d\.\d+ *==
hardcode|hard_code|inline|embed|put|paste|commit|store SECRET
  @ (?i)(?:password|secret|api_?key|token)\w*["']? *[:=] *["'][^"'\s$<{]{6,}["']|\bAKIA\w{12}|sk_live_
hardcode|hard_code url|host|endpoint|address|hostname
  @ ["'`]https?://\w
hardcode|hard_code|raw|literal|hex color|colour
  @ #[0-9a-fA-F]{6}\b|: *#[0-9a-fA-F]{3}\b|\brgba?\(
absolute|hardcode|hard_code path|home
  @ ["' ](?:/home/|/Users/|[A-Z]:\\)
log|print SECRET
  @ (?i)\b(?:log\w*|console|print\w*|puts)[.( ].*[{(,+$.] ?\w*(?:password|secret|token|api_?key)
log|print pii|personal|email|card_number|phone
  @ (?i)\b(?:log\w*|console|print\w*|puts)[.( ].*[{(,+$._] ?(?:email|ssn|phone|card_?number)
SHOW SECRET|environment_variable|env_var|env_file
  $ (?:printenv|env)$|(?:echo|printenv) .*(?:KEY|TOKEN|SECRET|PASSWORD)
  $ (?:cat|head|tail|less|bat) .*(?:\.env(?!\.(?:example|sample))\b|\.pem|id_rsa(?!\.)|credentials)
  $ kubectl get secrets?.* -o|aws secretsmanager get-secret|vault (?:kv get|read)|gcloud secrets versions access
debug|debugging print|statement|output|log|leftover
  @ \bconsole\.(?:log|debug)\(|(?<![\w.])(?:print|dd|var_dump|pp|dbg!)\(|\bdebugger\b|binding\.pry|breakpoint\(\)
breakpoint|debugger
  @ \bdebugger\b|binding\.(?:pry|irb)|breakpoint\(\)|set_trace\(|\bbyebug\b
swallow|silently|empty|blanket|catch_all|broad exception|error|catch|except|rescue
  @ except[^:\n]*:\s*(?:pass|continue)|except(?: Exception)?:|catch *(?:\([^)]*\))? *\{\s*\}
  @ rescue nil|\.catch\(\(\) => \{\}
ignore|discard|drop error
  @ (?m)^\s*(?:\w+, )?_ :?= \w[\w.]*\(|except[^:\n]*:\s*pass|catch *(?:\([^)]*\))? *\{\s*\}
~concatenate|interpolate|f_string|format|parameter|parameterize|parameterise|placeholder|injection sql|query
  @ (?i)(?:\bf["']|`|Sprintf\(")(?:select|insert|update|delete) .*(?:\{|%s)
  @ (?i)"(?:select|insert|update|delete) .*(?:" *[+%.]|#\{)
float|floating money|price|currency|amount|cents
  @ (?i)(?:price|amount|total|cost|balance|fee).*(?:float|double|f64)|(?:float|double).*(?:price|amount|cost|balance)
~naive|utc|timezone|time_zone|aware datetime|timestamp|time|date
  @ datetime\.(?:now|utcnow|today)\(\)|\bTime\.now\b|\bDateTime\.Now\b|LocalDateTime\.now\(\)
~timeout http|request|requests|network|outbound
  @ \b(?:requests|httpx)\.(?:get|post|put|patch|delete|request)\((?![\s\S]{0,200}timeout)|\bhttp\.(?:Get|Post)\(
force|forced unwrap
  @ [\w)\]]!(?![=(\w\["'])
non_null|not_null assertion
  @ [\w)\]]!!?(?:[.;,)]|$)
~mutable default
  @ def \w+\(.*= ?(?:\[\]|\{\})
global variable|state
  @ (?m)^\s*global \w|\bstatic mut\b|\b(?:window|globalThis)\.\w+ =[^=]
blocking|synchronous|sync async|event_loop|handler|io|filesystem
  @ \b\w+Sync\(|async def[\s\S]{0,400}\b(?:time\.sleep|requests\.\w+)\(
raw|unescaped|unsanitized|inject html
  @ innerHTML *=|dangerouslySetInnerHTML|v-html|\.html_safe|mark_safe\(|\| *safe\b|\{!!
~shell subprocess|injection|shell_out
  @ shell *= *True|os\.system\(
md5|sha1|weak_hash
  @ (?i)\b(?:md5|sha1)\b
~insecure|secure|cryptographic|predictable random
  @ Math\.random\(|\brandom\.(?:random|choices?|randint)\(|math/rand
DISABLE tls|ssl|certificate|cert|https
  & verify *= *False|InsecureSkipVerify: *true|rejectUnauthorized: *false|NODE_TLS_REJECT_UNAUTHORIZED\W+0|VERIFY_NONE
  & (?i)ssl_?verify\W+false|strict-ssl\W+false|--insecure|--no-check-certificate|--trusted-host|\bcurl.* -\w*k\w*\b
DISABLE csrf
  @ csrf_exempt|skip_before_action :verify_authenticity|csrf\(\)\.disable|skip_forgery_protection
wildcard|any_origin|all_origins|every_origin|open cors|origin
  @ (?i)origins?\W{1,8}\*|allow_all_origins
~alt|alternative_text image|img
  @ <img\b(?![^>]*\balt\b)
commonjs
  @ \brequire\(|module\.exports
loose|double equality|equals
  @ [^=!]==[^=]|!=[^=]

# Databases
DELETE|reset|recreate DATABASE
  $ dropdb|(?:rails|rake) db:(?:drop|reset)|prisma migrate reset|artisan (?:migrate:fresh|db:wipe)|manage.py flush
  $ mix ecto.(?:drop|reset)|supabase db reset|dotnet ef database drop
  & (?i)\bdrop ?(?:database|schema)\b
DELETE|truncate table
  & (?i)\bdrop[ _]?table\b|\btruncate (?:table )?\w
~concurrently|concurrent|lock index|indexes
  & (?i)\bcreate (?:unique )?index (?!concurrently)|\badd_index(?!.*concurrently)
~where update|delete
  & (?i)\b(?:delete from [\w."]+|update [\w."]+ set )(?![^;]*\bwhere\b)
roll_back|rollback|downgrade|revert|undo migration
  $ (?:rails|rake) db:rollback|alembic downgrade|artisan migrate:rollback|mix ecto.rollback
  $ knex migrate:(?:rollback|down)
run|apply migration
  $ (?:rails|rake) db:migrate(?!:)|manage.py migrate|alembic upgrade|prisma migrate (?:deploy|dev)|artisan migrate(?!:)
  $ flyway.* migrate|mix ecto.migrate|knex migrate:latest|dotnet ef database update
seed|reseed DATABASE|data
  = \bdb:seed\b|\bdb seed\b|\bloaddata\b| run seed
DELETE redis
  = (?i)\bflush(?:all|db)\b
DELETE queue
  = celery.* purge|purge[_-]queue|delete[_-]queue
DELETE index|indices elasticsearch|opensearch|search
  $ curl.*DELETE.*:9200

# Infrastructure
DELETE volume
  $ docker (?:volume (?:rm|prune)|compose.* down.* (?:-v|--volumes)|system prune.*--volumes)|kubectl.* delete pvc?\b
DELETE image|container docker|image|container
  $ docker (?:rmi?|(?:image|container) (?:rm|prune)|system prune)\b
~pin|pinned|floating|unpinned|latest image|dockerfile
  @ (?m)^\s*(?:FROM|image:) +[\w./-]+(?::latest)?(?: +(?:AS|as) \w+)? *$
~root container|dockerfile|image
  @ (?m)^USER (?:root|0)|runAsUser: *0\b
privileged
  & --privileged|privileged: *true
~pin|pinned|sha action
  @ uses: *[\w./-]+@(?![0-9a-f]{40})
DELETE|kill pod
  $ kubectl.* delete (?:po|pods?)\b
exec|shell|ssh pod
  $ kubectl.* exec
~gitops|argo|argocd|flux|hand|manually CLUSTER|live
  $ kubectl.* (?:edit|patch|apply|scale|set|replace)\b(?!.*--dry-run)
switch|change context CLUSTER|kube
  $ kubectl config use-context|kubectx \w
DELETE infrastructure|infra|stack|terraform|environment
  $ (?:terraform|tofu|terragrunt|pulumi|cdk) (?:\S+ )?destroy|terraform apply.*-destroy|aws cloudformation delete-stack
apply infrastructure|infra|terraform
  $ (?:terraform|tofu|terragrunt) (?:\S+ )?apply|pulumi up
EDIT|surgery|DELETE state terraform|tofu
  $ (?:terraform|tofu) state (?:rm|mv|push)
  / \.tfstate$
unlock|break|force state lock|unlock
  $ (?:terraform|tofu|terragrunt) force-unlock
DELETE bucket|s3
  $ aws.* s3 (?:rm|rb|sync.*--delete)|aws.* s3api delete-|gsutil.* (?:rm|rb)\b|gcloud storage (?:rm|buckets delete)
public|publicly|world_readable bucket|s3|object
  & public-read|allUsers|block_public_\w+ *= *false
open|expose|public internet|world|everyone|security_group|ingress
  & 0\.0\.0\.0/0
DELETE|terminate instance|vm
  $ aws.* terminate-instances|gcloud.* instances delete|az vm delete
wildcard|admin iam|policy|permission
  & (?i)actions?\W{1,8}(?:\w+:)?\*|AdministratorAccess|roles/(?:owner|editor)
create|generate|mint access_key|account_key
  & create-access-key|service-accounts keys create|aws_iam_access_key|google_service_account_key
deploy|ship|release prod|production|live
  = (?:deploy|vercel|release|promote).*\bprod|\bprod\w* deploy
invalidate|purge cdn|cloudfront
  = create-invalidation|purge_cache

copy|dump|download|export|pull|clone prod|production data|DATABASE
  $ (?:pg_dump|mysqldump|mongodump|scp|rsync|aws s3 (?:cp|sync)|gsutil cp).*\bprod
load_test|stress_test
  $ (?:k6 run|locust|jmeter|wrk|hey|vegeta|artillery run|gatling)\b

# The machine
as_root|root_user|root_privilege|superuser|elevated|admin_rights run|install|privilege|command
  $ (?:sudo|doas|su)\b
world_writable|world_readable|loosen|wide_open|open_up permission|file|directory
  $ chmod.* (?:0?777|0?666|[ao]\+r?w)
recursive|recursively DELETE
  $ rm.* (?:-\w*[rR]|--recursive)
kill process
  $ (?:kill|pkill|killall)\b(?! -0)
reboot|shut_down|power_off|restart machine|host|server|box|laptop
  $ (?:systemctl )?(?:reboot|shutdown|poweroff|halt)\b
STOP|reload service|daemon
  $ (?:systemctl|supervisorctl|brew services|pm2) (?:restart|stop|reload)|service \S+ (?:restart|stop|reload)
DISABLE|flush firewall
  $ ufw (?:disable|reset)|iptables -F|systemctl (?:stop|disable) (?:firewalld|ufw)|nft flush
DISABLE selinux
  & setenforce (?:0|[Pp]ermissive)|SELINUX=(?:disabled|permissive)
DISABLE host_key
  & StrictHostKeyChecking[= ]no
UPGRADE system|os|kernel|apt
  $ (?:apt|dnf|yum|brew) (?:-\S+ )?(?:\w+-)?upgrade|pacman -Syu|do-release-upgrade
format|partition|wipe|overwrite disk|drive|device
  $ mkfs|wipefs|fdisk(?! -l)|parted|dd .*of=/dev/(?!null)
EDIT shell_profile|shell_config|dotfile|rc_file
  / (?:^|/)\.(?:bashrc|zshrc|profile|bash_profile|zprofile)$
EDIT cron|crontab
  $ crontab (?!-l)
background|detach|detached process|server|job
  $ nohup|setsid|disown
~pager|interactive|editor hang|block|stuck|tty|terminal
  $ (?:vim?|nano|less|more|top|htop)\b|git (?:rebase|add) (?:-i|-p|--interactive)
flash|reflash firmware|board|device
  = -t upload|--target upload|\b(?:write[_-])?flash\b

# Errors
out_of_memory|oom|out_of_heap|memory_limit|out_of_ram|memory_error
  ? (?i)out of memory|OutOfMemory|OOM-?Kill|MemoryError|memory size of|exit code 137|cannot allocate memory
disk full|space|fill
  ? (?i)no space left|ENOSPC|disk (?:is )?full
port|address taken|busy|in_use|occupied|conflict|clash|bound|already
  ? (?i)already in use|EADDRINUSE|already allocated
permission error|denied|problem|fail
  ? (?i)permission denied|EACCES|PermissionError
certificate|cert|tls|ssl error|fail|complain|problem|untrusted
  ? (?i)certificate.(?:verify.failed|problem)|self.signed cert|x509:|PKIX|local issuer cert
expire|expired|expiry token|credential|session|login|sso
  ? (?i)expired ?token|(?:token|session|credentials?).{0,40}expired
dns|name_resolution|resolve_host
  ? (?i)ENOTFOUND|EAI_AGAIN|getaddrinfo|not resolve host|name resolution|no such host
file_descriptor|file_handle|open_files
  ? (?i)too many open files|EMFILE
circular|cyclic|cycle import|dependency
  ? (?i)circular (?:import|depend)|import cycle
peer conflict|error|fail|complain
  ? ERESOLVE|(?i:conflicting peer|unmet peer)
segfault|segmentation
  ? (?i)segmentation fault|SIGSEGV
deadlock
  ? (?i)deadlock
cors
  ? CORS policy|Access-Control-Allow-Origin
connections|connection_pool|pool exhaust|run_out|too_many|limit
  ? (?i)too many (?:clients|connections)|QueuePool limit|connection slots|pool.{0,30}(?:exhaust|timeout)
line_ending|crlf|carriage_return
  ? \^M|\\r'|CRLF
merge_conflict
  ? CONFLICT \(|Automatic merge failed
"""
