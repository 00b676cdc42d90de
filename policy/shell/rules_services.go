package shell

var destroyResource = Rule{
	ID: "cloud.destroy", Verdict: ask, Reason: "deletes, stops or resets something in a cloud, cluster, store, queue, DNS, CI or secret service",
	Commands: []string{
		"aws s3 sync --delete", "aws s3 mv --recursive", "aws * schedule-key-deletion|release-address|release-hosts|close-account|leave-organization",
		"aws route53 change-resource-record-sets", "aws s3api put-bucket-lifecycle*", "aws s3api put-bucket-versioning ... *suspended*",
		"aws * * --desired-count=0|--desired-capacity=0|--max-size=0|--no-deletion-protection|--backup-retention-period=0|--reserved-concurrent-executions=0",
		"gsutil|gcloud ... rsync -d|--delete-unmatched*", "gcloud --num-nodes=0|--size=0|--no-deletion-protection|--no-backup",
		"az --mode=complete|--delete-destination=true", "s3cmd|s5cmd|azcopy sync --delete*", "mc mirror --remove", "bq --replace",
		"heroku ps:scale|scale ... *=0", "heroku maintenance:on|config:unset", "fly|flyctl scale count 0", "fly|flyctl secrets unset",
		"vault|bao operator step-down|rekey", "consul leave|force-leave", "etcdctl compact*", "nodetool clearsnapshot|removenode|assassinate",
		"aws --no-disable-api-termination", "gcloud pubsub subscriptions seek", "tarsnap -d|--nuke", "swift delete", "postsuper -d", "scancel -u|--user", "dnscontrol push",
		"octodns-sync --doit", "gsutil lifecycle|retention set", "aws * put-retention-policy", "aws --no-enable|--master-user-password", "ansible ... *state=absent*",
		"ansible-playbook ... *destroy*|*teardown*|*wipe*|*delete*|*purge*",
		"kafka-*|rpk --delete*|--execute|--remove|*retention.ms=*", "kafka-delete-records*", "kafka-storage* format", "nsupdate", "ceph osd out",
	},
	Code: []string{"boto3|aws-sdk|google.cloud|azure.mgmt|kubernetes & .delete|.terminate_|Delete|.purge_"},
	Stops: []string{
		"aws dynamodb delete-table --table-name a", "aws --region a logs delete-log-group --log-group-name b", "gcloud compute disks delete a",
		"az vm deallocate -n a", "kubectl --context prod delete -f a.yaml", "helm delete a", "vault lease revoke -prefix a/", "heroku apps:destroy",
		"rabbitmqadmin delete queue name=a", "kafka-consumer-groups --reset-offsets --execute", "aws s3 sync a/ s3://b --delete",
		"gcloud compute firewall-rules delete ssh", "az appservice plan delete -n a", "govc datastore.rm a", "hadoop fs -rmr /a", "consul config delete -name a",
		"java -jar jenkins-cli.jar clear-queue",
	},
	Passes: []string{
		"aws cloudformation wait stack-delete-complete", "aws ec2 terminate-instances --dry-run", "kubectl get pod delete-me", "helm repo remove a",
		"gcloud compute instances delete --help", "kubectl config delete-context a", "supabase stop", "az vm list --query delete",
		"kubectl auth can-i delete secrets", "newtool server stop", "kubectl run a --rm --image b",
	},
}

var destroyInfrastructure = Rule{
	ID: "cloud.infrastructure", Verdict: ask, Reason: "destroys infrastructure or its state, or changes it with no review",
	Commands: []string{
		"terraform|tofu|terragrunt|terraspace|tf destroy|taint|force-unlock|down", "terraform|tofu|terragrunt|tf ... apply -destroy|--destroy|-auto-approve|--auto-approve|-replace*",
		"terraform|tofu|terragrunt|tf state rm|push", "terraform|tofu|terragrunt|tf workspace delete", "terragrunt run*|stack ... destroy",
		"pulumi destroy|down|cancel", "pulumi stack|state|env rm|delete|unprotect", "pulumi up -y|--yes|--skip-preview",
	},
	Stops:  []string{"terraform -chdir=infra destroy", "tofu apply -auto-approve", "pulumi stack rm dev"},
	Passes: []string{"terraform state list", "terraform output", "pulumi stack ls"},
}

var disruptCluster = Rule{
	ID: "cluster.disrupt", Verdict: ask, Reason: "takes workloads or nodes out of service",
	Commands: []string{
		"kubectl|oc|k scale --replicas=0", "kubectl|oc|k cordon|taint", "kubectl|oc|k replace|apply --force|--prune",
		`kubectl|oc|k patch ... *finalizers*|*"replicas":0*`, "docker swarm leave", "docker service|stack|node|secret|config rm|remove",
		"docker service scale ... *=0", "k3s-uninstall.sh|k3s-killall.sh|rke2-uninstall.sh",
	},
	Stops:  []string{"kubectl scale sts a --replicas 0", "docker stack rm a"},
	Passes: []string{"kubectl scale deploy a --replicas=2", "kubectl apply -f a.yaml"},
}

var destroyVolumes = Rule{
	ID: "container.destroy", Verdict: ask, Reason: "deletes volumes, or all containers or images",
	Commands: []string{
		"docker|podman|nerdctl volume rm|remove|prune", "docker|podman|nerdctl system prune -a|--all|--volumes", "podman system reset",
		"docker|podman|nerdctl compose down|rm -v|--volumes", "docker-compose|podman-compose down|rm -v|--volumes",
		"docker|podman|nerdctl ... rm|rmi|kill ... " + everything, "podman rm|rmi -a|--all",
	},
	Stops:  []string{"docker compose -f a.yml down --volumes", "docker rm -f $(docker ps -aq)", "docker images -q | xargs docker rmi"},
	Passes: []string{"docker rmi old", "docker image prune -f", "docker volume ls"},
}

var destroyData = Rule{
	ID: "database.destroy", Verdict: ask, Reason: "drops, empties or rewrites data in a database",
	Commands: []string{
		"dropdb|dropuser|pg_dropcluster|pg_resetwal", "pg_restore --clean|-c", "mongorestore|mongoimport --drop",
		"mysqladmin|mariadb-admin drop|shutdown", "redis-cli|valkey-cli|keydb-cli flushall|flushdb|shutdown|slaveof|replicaof|debug",
		"redis-cli|valkey-cli|keydb-cli config set", "redis-cli|valkey-cli|keydb-cli cluster|function reset|flush*|forget",
		"redis-cli|valkey-cli|keydb-cli del|unlink ... *" + unknown + "*", "redis-cli|valkey-cli|keydb-cli eval *del*|*flush*", "memcflush",
	},
	Code: []string{
		`dropDatabase(|.drop()|.dropIndexes(|.dropUser(|.dropAllUsers(|.drop_database(|.drop_collection(|.drop_all(|shutdownServer(|dropDatabase:`,
		`.deleteMany(|.delete_many(|.remove({})|.updateMany({}|.flushall(|.flushdb(|.all().delete()|.delete_all|.destroy_all|::truncate(`,
	},
	Stops: []string{
		"psql -c 'select 1; /* a */ Drop Table b'", "mysql --execute='delete from a where 1=1'", "echo flushall | redis-cli", "psql -f drop_all.sql", "newtool -s 'drop database a'",
		"sqlite3 a.db <<< 'alter table a drop column b'", "mongo a --eval 'db.b.drop()'", "redis-cli --scan | xargs redis-cli del",
		`python -c "db.execute('DROP TABLE a')"`, "rails runner User.delete_all", "bq query 'truncate table a.b'",
	},
	Passes: []string{
		"psql -c \"insert into a values ('; drop table b')\"", "psql -c 'delete from a where id = 3'", "psql -c 'explain delete from a'",
		"mysql -e 'update a set b = 1 where c = 2'", "redis-cli del session:1", "psql -c '-- drop table a'",
	},
}

var resetDatabase = Rule{
	ID: "database.reset", Verdict: ask, Reason: "resets a database through a migration tool",
	Commands: []string{
		"prisma migrate reset", "prisma db push --force-reset|--accept-data-loss", "manage.py|django-admin flush|reset_db|reset_schema",
		"manage.py|django-admin migrate * zero", "artisan migrate:fresh|migrate:reset|migrate:refresh", "rails|rake ... db:schema:load|db:structure:load|db:seed:replant",
		"alembic|flask ... downgrade base", "flyway ... clean", "mvn|mvnw|gradle|gradlew ... flyway:clean|flywayclean|liquibase:dropall",
		"sequelize db:migrate:undo:all", "knex migrate:rollback --all", "goose ... reset", "migrate down -all", "dotnet ef database drop",
		"dotnet ef database update 0", "mix ecto.drop|ecto.reset", "dbt --full-refresh", "atlas schema clean",
	},
	Stops:  []string{"pnpm prisma db push --force-reset", "./manage.py migrate shop zero", "mix ecto.reset"},
	Passes: []string{"prisma db push", "alembic downgrade -1", "rails db:rollback"},
}

var destroyStorage = Rule{
	ID: "storage.destroy", Verdict: ask, Reason: "deletes files in remote storage, or backups",
	Commands: []string{"rclone purge|delete|deletefile|rmdirs|cleanup|sync|move|dedupe !-n"},
	Stops:    []string{"rclone delete a:b", "rclone sync a: b:"},
	Passes:   []string{"rclone ls a:", "rclone copy a:b ."},
}

var changeForge = Rule{
	ID: "forge.change", Verdict: ask, Reason: "deletes something on a code host, or changes its protection or secrets",
	Commands: []string{
		"gh|glab repo|project|release|secret|variable|issue|run|ci|gist|label|ssh-key|gpg-key|codespace|schedule delete*|remove|archive|transfer|rename",
		"gh|glab api -X=delete|--method=delete", "gh api ... *protection*|*collaborators*|*/keys|*/hooks|*rulesets* -X=p*|--method=p*|-f|-F",
		"gh api graphql ... *mutation*delete*", "gh repo edit --visibility", "gh workflow disable", "gh pr merge --admin", "gh repo sync --force",
		"gh cache delete --all|-a", "gh api ... private=false|visibility=public|archived=true", "gh secret set", "gh|glab ssh-key|deploy-key add", "gh repo deploy-key add|delete",
	},
	Stops:  []string{"gh release delete v1", "gh api --method DELETE repos/a/b", "gh pr merge 1 --admin"},
	Passes: []string{"gh pr merge 1 --squash --delete-branch", "gh run rerun 1", "gh secret list"},
}

var deleteOverHTTP = Rule{
	ID: "http.delete", Verdict: ask, Reason: "asks a service to delete something",
	Code:   []string{`requests.delete(|httpx.delete(|method:"DELETE"|method: "DELETE" & "http & !localhost|127.0.0.1`},
	Stops:  []string{"curl -XDELETE https://example.com/zones/1", "http DELETE example.com/a", "curl -d '{}' localhost:9200/a/_delete_by_query"},
	Passes: []string{"curl -X DELETE localhost:3000/a/1", "curl https://example.com/docs/delete"},
}

var widenAccess = Rule{
	ID: "cloud.widen-access", Verdict: ask, Reason: "changes who may use a service, or makes something public",
	Commands: []string{
		"aws iam attach-*|put-*|create-access-key|create-login-profile|update-login-profile|update-assume-role-policy|add-user-to-group|create-user|create-policy-version",
		"aws --acl=public*|*0.0.0.0/0* !describe-*", "aws s3api put-bucket-policy|put-public-access-block", "aws * modify-*snapshot-attribute|modify-image-attribute",
		"aws rds --publicly-accessible", "gcloud ... add-iam-policy-binding|set-iam-policy", "gcloud iam service-accounts keys create",
		"gcloud compute firewall-rules create|update --source-ranges=0.0.0.0/0", "gsutil iam|acl|defacl ch|set", "az role assignment create", "az ad sp create-for-rbac",
		"az --public-access=blob|--public-access=container", "mc anonymous|policy set", "kubectl|oc|k create clusterrolebinding", "oc adm policy add-*",
		"vault|bao token create -policy=root", "vault|bao policy write", "npm owner|access|token add|rm|grant|set|revoke|create", "cargo|gem owner --add|--remove|-a|-r",
	},
	Stops:  []string{"aws iam create-access-key", "gsutil iam ch allUsers:objectViewer gs://a", "psql -c 'alter role a superuser'"},
	Passes: []string{"aws iam list-users", "psql -c 'grant select on a to b'"},
}

var destructiveCommand = Rule{
	ID: "command.destructive", Verdict: ask, Reason: "has a subcommand that deletes or destroys",
	Stops: []string{
		"newtool cluster delete a", "newtool --region a drop-index b", "newtool deleteTopic", "newtool --purge", "newtool reset --force", "newtool db reset", "make destroy", "npm run db:drop",
		"./scripts/wipe_users.sh", "python tools/admin.py purge", "newtool deluser a",
		"newtool vm stop a", "newtool stop prod-api", "newtool reset", "ldapdelete cn=a", "newtool -e 'use a; drop b'", "echo 'purge a' | newcli", "sftp web <<< 'rm a'", "newtool zonepurge a",
		"newdel a", "node_rm a", "newdeletehost a", "Remove-Thing a", "newctl stop a", "newadm --reset", "newtool stop all", "newtool purgeusers", "newtool rmtxns a",
		"newtool a file.remove b", "newtool job -kill 1", "newtool --yes-i-really-mean-it", "newtool --action=wipe", "newtool user a ensure=absent",
		"newtool scale a 0", "newtool set retention=0", "newtool --remove-older-than 1d --force",
	},
	Passes: []string{"newtool list delete", "newtool cache purge", "newtool delete --dry-run", "newtool delete.txt", "yarn remove a", "newtool deliver",
		"echo 'delete this' | pbcopy", "newtool -m 'drop a'", "newtool -c 'select 1'", "make reset", "model a", "alarm", "newtool delta", "newtool deleted", "newtool stop",
		"Clear-Host", "Remove-Thing a -WhatIf", "newctl status", "newtool --workers=0", "newtool --min-replicas 0", "newtool list --state down", "newtool --non-destructive"},
}

var publish = Rule{
	ID: "publish.package", Verdict: ask, Reason: "publishes or withdraws a package, image or release",
	Commands: []string{
		"npm|pnpm|yarn|bun|lerna|changeset|jsr|deno|cargo|uv|poetry|pdm|hatch|flit|rye|maturin|gleam|rush|vsce|ovsx|wasm-pack|sbt|expo publish|unpublish|yank|deprecate",
		"yarn npm|workspaces ... publish", "npm dist-tag add|rm", "twine|conan|cabal|stack|anaconda|luarocks|hf|huggingface-cli upload*", "setup.py ... upload",
		"gem push|yank", "rake release", "pod trunk push|delete", "dart|flutter pub publish", "mix hex.publish|hex.retire", "nuget|choco push|delete",
		"dotnet nuget push|delete", "mvn|mvnw|lein ... deploy|deploy:*|release:perform", "gradle|gradlew ... publish*|*:publish !publishToMavenLocal",
		"docker|podman|buildah|nerdctl|helm|oras|crane|ollama|buf|docker-compose push", "docker|podman image|manifest|compose push", "docker build|buildx --push",
		"skopeo copy ... * docker://*", "gh|glab release create|upload", "gh repo create --public", "semantic-release|release-it|np|dput",
		"goreleaser release !--snapshot", "eas submit|update", "fastlane ... deliver|supply|pilot|release",
		"make|just|task publish", "npm|pnpm|yarn|bun run publish|release", "nx release", "swift package-registry publish", "mvn|mvnw ... release:prepare",
	},
	Stops:  []string{"pnpm -r publish", "python -m twine upload a.whl", "docker buildx build --push .", "./gradlew publish", "newtool publish", "newtool theme push", "newtool push a oci://b"},
	Passes: []string{"npm install publish", "dotnet publish", "./gradlew publishToMavenLocal", "npm view a", "nats publish a b"},
}

var deploy = Rule{
	ID: "publish.deploy", Verdict: ask, Reason: "deploys to a live service",
	Commands: []string{
		"vercel|netlify --prod|--production !build", "firebase|fly|flyctl|wrangler|serverless|sls|cdk|sst|sam|eb|kamal deploy|publish",
		"wrangler pages deploy", "gcloud app|run|functions deploy", "railway up", "amplify publish", "cap production", "gh-pages", "mkdocs gh-deploy",
		"git push heroku|dokku", "make|just|task|yarn|pnpm deploy|deploy*prod*", "npm|pnpm|yarn|bun run deploy|deploy*prod*",
	},
	Stops: []string{"netlify deploy --prod", "npx wrangler@3 deploy", "kubectl -n prod rollout undo deploy/a", "aws lambda update-function-code --function-name prod-api"},
	Passes: []string{"wrangler dev", "vercel build --prod", "kubectl -n prod get deploy", "kubectl -n prod rollout status deploy/a", "helm template prod .",
		"az account set -s prod", "aws eks update-kubeconfig --name prod", "aws deploy list-applications --profile prod", "gcloud config set project prod", "kubectl apply -n dev -f a"},
}
