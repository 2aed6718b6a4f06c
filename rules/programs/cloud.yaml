# Cloud and deployment clients. Listing and describing is harmless, unless the answer holds credentials.

aws:
  does: global-flags outside
  flags: --region= --profile= --output= --query= --color= --no-cli-pager --no-paginate
  when: {--endpoint-url= --no-verify-ssl --ca-bundle= --debug --cli-input-*=: exec, --with-decryption --include-value*: secret}
  commands:
    configure: {does: update, commands: {list list-profiles: read, get: {operands: variable}, export-credentials: secret, "*": update}}
    s3:
      commands:
        ls: {flags: --recursive --human-readable --summarize}
        cp mv sync: {does: update downloads, flags: any, operands: read... destination, when: {--delete: delete}}
        mb: create
        rm rb: delete
    "*":
      commands:
        "*secret-value* *password* *token* *credentials* get-parameter* assume-role* create-access-key decrypt get-login describe-user-pool-client": secret
        # These answers hold keys, or the variables of a service.
        list-functions list-versions-by-function list-api-keys list-apps list-branches describe-vpn-connections: {does: private, flags: any}
        describe-task-definition describe-instance-attribute describe-launch-* describe-configuration-settings describe-job-definitions: {does: private, flags: any}
        describe-* list-* get-caller-identity get-*-policy get-role get-user get-bucket-* head-* get-log-events filter-log-events tail get-metric-* get-cost-*: {flags: any}
        get-* scan query: {does: private, flags: any}
        create-* run-instances: create
        update-* put-* modify-* start-* stop-* attach-* detach-* tag-* set-* deploy: update
        delete-* terminate-* remove-* deregister-* purge-*: delete
  examples:
    harmless: [aws sts get-caller-identity, "aws s3 ls s3://a", aws --region eu-west-1 ec2 describe-instances --instance-ids i-1]
    read: [aws appsync list-api-keys --api-id a, aws elasticbeanstalk describe-configuration-settings]
    secrets: [aws secretsmanager get-secret-value --secret-id a, aws configure get aws_secret_access_key, aws ecr get-login-password]
    exec: ["aws s3 ls --endpoint-url https://example.com", aws lambda invoke out]
    delete: ["aws s3 rm s3://a --recursive", aws ec2 terminate-instances]

gcloud:
  does: global-flags outside
  flags: -q --project= --region= --zone= --format= --filter= --limit= --sort-by= --quiet --platform= --location= --freshness=
  groups: >
    alpha beta auth application-default config configurations projects compute instances disks images networks subnets firewall-rules zones
    regions addresses container clusters node-pools run services revisions jobs functions sql databases storage buckets iam service-accounts
    roles keys logging logs builds artifacts repositories pubsub topics subscriptions secrets versions app components organizations
  commands:
    list describe get-iam-policy info version read ls: {operands: text}
    get-value: {operands: variable}
    print-access-token print-identity-token access: secret
    create: create
    deploy update set enable disable start stop login get-credentials cp add-iam-policy-binding: update
    delete rm: delete
  examples:
    harmless: [gcloud compute instances list --project a, gcloud config get-value project]
    secrets: [gcloud auth print-access-token, gcloud secrets versions access latest, gcloud config get-value proxy/password]
    exec: [gcloud compute ssh list]

# It replaces a value `@file` with that file's contents, and quotes it in errors.
az:
  does: global-flags outside
  flags: -ogn=mention --output=mention --query=mention --resource-group=mention --name=mention --subscription=mention --all
  groups: account group vm aks acr webapp functionapp storage container network vnet resource keyvault sql server db deployment role assignment
  commands:
    list show version: read
    get-access-token keys secret credential show-connection-string appsettings: secret
    create: create
    update set start stop restart login get-credentials: update
    delete purge: delete
  examples: {harmless: [az vm list -o table], secrets: [az keyvault secret show -n a, az group show -n @.env], delete: [az group delete -n a]}

gsutil:
  does: outside
  flags: -m
  commands: {ls du stat version: {flags: -lLrhsab}, cat: private, cp mv rsync: update, mb: create, rm rb: delete}
  examples: {harmless: ["gsutil ls gs://a"], delete: ["gsutil -m rm -r gs://a"]}

terraform:
  does: long-flags outside
  flags: -chdir=folder
  info: -v -version
  commands:
    version providers: {flags: -json, operands: none}
    # `-diff` would quote `terraform.tfvars`.
    fmt: {does: update flags-first inside, flags: -recursive, when: {-check: read}}
    show output: {does: private, flags: any}
    state: {commands: {list: read, show pull: secret, rm: delete, "*": update}}
    workspace: {commands: {list show: read, delete: delete, "*": update}}
    init plan validate: {does: exec, flags: -var-file=name}
    apply import taint: {does: update, flags: any -var-file=name, when: {-destroy: delete}}
    destroy: delete
  examples: {harmless: [terraform fmt -check, terraform state list], update: [terraform fmt a -check], exec: [terraform plan, terraform fmt -check -diff], delete: [terraform destroy]}

# To open the state, even for a listing, it runs the `external` key provider that the project names.
tofu:
  does: long-flags outside
  flags: -chdir=folder
  info: -v -version
  commands:
    version: {flags: -json, operands: none}
    fmt: {does: update flags-first inside, flags: -recursive, when: {-check: read}}
    state: {commands: {show pull: secret, rm: delete, "*": exec}}
    workspace: {commands: {show: read, delete: delete, "*": exec}}
    init plan validate show output providers: {does: exec, flags: -var-file=name}
    apply import taint: {does: update, flags: any -var-file=name, when: {-destroy: delete}}
    destroy: delete
  examples: {harmless: [tofu fmt -check, tofu workspace show], exec: [tofu state list, tofu providers], delete: [tofu destroy]}

# Whatever the subcommand, it runs the hooks and the `run_cmd` calls of `terragrunt.hcl`.
terragrunt:
  does: exec outside
  info: -v -version
  commands: {destroy: delete, apply: {does: exec long-flags, flags: -var-file=name, when: {-destroy: delete}}}
  examples: {harmless: [terragrunt --version], exec: [terragrunt state list], delete: [terragrunt destroy, terragrunt apply -destroy]}

pulumi cdk sam:
  does: outside
  commands: {version: {operands: none}, up deploy: update, destroy remove delete: delete}
  examples: {harmless: [pulumi version], update: [pulumi up], delete: [cdk destroy]}

# It loads the project's plugins even to print its help.
serverless sls:
  does: exec no-help outside
  commands: {deploy: update, remove: delete}
  examples: {exec: [serverless, sls --help], delete: [sls remove]}

netlify heroku fly flyctl wrangler firebase supabase railway doctl:
  does: exec outside
  commands:
    whoami version: {operands: none}
    status logs ls list: {does: private, flags: any}
    env secrets config config:get auth:token: secret
    deploy publish: update
    destroy remove rm delete apps:destroy: delete
  examples: {harmless: [heroku whoami, fly version], exec: [fly version upgrade], update: [fly deploy], secrets: [heroku config]}

# It takes a word that it does not know for a folder to deploy.
vercel:
  does: exec outside
  commands:
    whoami: {operands: none}
    logs ls list: {does: private, flags: any}
    env secrets: secret
    deploy: update
    remove rm: delete
  examples: {harmless: [vercel whoami], exec: [vercel version], secrets: [vercel env pull]}

ansible ansible-playbook packer:
  does: exec outside
  examples: {exec: [ansible-playbook site.yml]}

rclone:
  does: outside
  commands: {ls lsd lsl listremotes size: private, config: secret, copy move: update, sync delete purge: delete}
  examples: {delete: ["rclone purge remote:a"]}
