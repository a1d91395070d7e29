AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Registers S3 objects as Glue partitions seconds after they land.

Metadata:
  AWS::CloudFormation::Interface:
    ParameterGroups:
      - Label: { default: What to catalogue }
        Parameters: [Database, Buckets, Prefixes, Copies]
      - Label: { default: How events arrive }
        Parameters: [EventsFrom, TopicArn, BucketAccountId]
      - Label: { default: Operation }
        Parameters: [AlarmEmail, EventBus, AuditSchedule, QuietTables, QuietHours, DryRun, Paused, LogRetentionDays]
      - Label: { default: Permissions }
        Parameters:
          - OtherDatabases
          - CatalogAccountId
          - DataKeyArns
          - CopiesKeyArn
          - CopiesWriterArns
          - CatalogKeyArn
          - AthenaWorkgroup
          - AthenaResults
          - AthenaResultsKeyArn
          - RoleArn
      - Label: { default: Capacity }
        Parameters:
          [Architecture, MemoryMb, TimeoutSeconds, BatchSize, BatchWindowSeconds, MaxConcurrency, WorkerConcurrency]

Parameters:
  Database:
    Type: String
    Description: The Glue database. It is created when missing.
    AllowedPattern: "[a-z0-9_-]{1,255}"
    ConstraintDescription: must be lower-case letters, digits, _ and -
  Buckets:
    Type: String
    Description: One to five bucket names, separated by commas.
    AllowedPattern: "[a-z0-9.-]{3,63}(,[a-z0-9.-]{3,63}){0,4}"
    ConstraintDescription: must be one to five bucket names, without s3:// or spaces
  Prefixes:
    Type: String
    Default: ""
    Description: Up to five key prefixes, separated by commas, that apply in every bucket. Empty means all keys.
    AllowedPattern: "([^,/ *?$][^,*?$]*(,[^,/ *?$][^,*?$]*){0,4})?"
    ConstraintDescription: must be up to five prefixes such as logs/,sales/ with no wildcard and no leading / or space
  Copies:
    Type: String
    Description: >-
      Where to keep clean copies of files that Athena cannot read in place: new-bucket, s3://bucket/prefix/, or none,
      which holds such files instead. Whoever queries the tables must be able to read there. Bucket policies and
      Lake Formation grants on the originals do not apply to their copies.
    AllowedPattern: "none|new-bucket|s3://[a-z0-9.-]{3,63}/([^/*?$]+/)*"
    ConstraintDescription: must be new-bucket, none, or s3://bucket/prefix/ with the last slash and no wildcard

  EventsFrom:
    Type: String
    Default: EventBridge
    AllowedValues: [EventBridge, SnsTopic, NewBucket]
    Description: >-
      EventBridge for existing buckets that send their events there, SnsTopic for a topic that already
      gets their notifications, or NewBucket to create the one bucket named in Buckets.
  TopicArn:
    Type: String
    Default: ""
    Description: With SnsTopic, the topic to subscribe to.
    AllowedPattern: "(arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+)?"
    ConstraintDescription: must be the ARN of a standard SNS topic
  BucketAccountId:
    Type: String
    Default: ""
    Description: With EventBridge, another account that may forward its buckets' events to this account's default bus.
    AllowedPattern: "([0-9]{12})?"
    ConstraintDescription: must be twelve digits

  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarms.
  EventBus:
    Type: String
    Default: ""
    Description: The name of an EventBridge bus in this account, such as default, to tell when partitions are ready.
    AllowedPattern: "[A-Za-z0-9._/-]{0,256}"
    ConstraintDescription: must be the name of a bus, not its ARN
  AuditSchedule:
    Type: String
    Default: ""
    Description: When to list the buckets and make up for lost events, such as rate(1 day) or cron(30 3 * * ? *).
    AllowedPattern: "((rate|cron)\\(.+\\))?"
    ConstraintDescription: must be rate(...) or cron(...)
  QuietTables:
    Type: String
    Default: ""
    Description: Up to three tables, as database.table and separated by commas, that raise an alarm when no file lands.
    AllowedPattern: "([a-z0-9_-]+\\.[a-z0-9_-]+(,[a-z0-9_-]+\\.[a-z0-9_-]+){0,2})?"
    ConstraintDescription: must be up to three names such as lake.orders, without spaces
  QuietHours:
    Type: Number
    Default: 26
    MinValue: 1
    MaxValue: 168
    Description: How long each of those tables may go without a file.
  DryRun:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Log each change without making it. The role then has no right to write to the catalog or to the copies.
  Paused:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Stop reading both queues. Events wait there for up to 14 days.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long the functions' logs are kept.

  OtherDatabases:
    Type: String
    Default: ""
    Description: Up to four more databases that config/registrar.toml names, separated by commas. * is a wildcard.
    AllowedPattern: "([a-z0-9_*-]+(,[a-z0-9_*-]+){0,3})?"
    ConstraintDescription: must be up to four lower-case database names, without spaces
  CatalogAccountId:
    Type: String
    Default: ""
    Description: The account that catalog_id names in config/registrar.toml, if it is not this one.
    AllowedPattern: "([0-9]{12})?"
    ConstraintDescription: must be twelve digits
  DataKeyArns:
    Type: String
    Default: ""
    Description: The KMS keys that encrypt the data files, separated by commas.
  CopiesKeyArn:
    Type: String
    Default: ""
    Description: A KMS key to encrypt every copy with. Without it, a copy takes the key of its original.
  CopiesWriterArns:
    Type: String
    Default: ""
    Description: >-
      With Copies=new-bucket, the roles or users that may write there besides the functions, separated by commas.
      A command that writes copies itself, such as registrar switch without the worker's queue, needs this.
  CatalogKeyArn:
    Type: String
    Default: ""
    Description: The KMS key that encrypts the Glue catalog.
  AthenaWorkgroup:
    Type: String
    Default: ""
    Description: The workgroup that sources with register_with = "athena" use.
  AthenaResults:
    Type: String
    Default: ""
    Description: Where that workgroup writes results, as bucket/prefix/. Empty if Athena manages the results.
    AllowedPattern: "([a-z0-9.-]{3,63}/.*)?"
    ConstraintDescription: must be bucket/ or bucket/prefix/, without s3://
  AthenaResultsKeyArn:
    Type: String
    Default: ""
    Description: The KMS key that encrypts that workgroup's results.
  RoleArn:
    Type: String
    Default: ""
    Description: An existing role for both functions. The stack then creates none and grants it nothing.

  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: >-
      Must match the build. For arm64, first run sam build --parameter-overrides Architecture=arm64 --save-params,
      so that later builds are for arm64 too.
  MemoryMb:
    Type: Number
    Default: 512
    MinValue: 256
    MaxValue: 10240
    Description: The event function's memory, which also sets its share of CPU.
  TimeoutSeconds:
    Type: String
    Default: "60"
    AllowedValues: ["60", "120", "300", "900"]
    Description: The event function's timeout. A failed message is tried again after six times as long.
  BatchSize:
    Type: Number
    Default: 10
    MinValue: 1
    MaxValue: 10000
    Description: Most messages in one invocation. More than 10 needs a BatchWindowSeconds of at least 1.
  BatchWindowSeconds:
    Type: Number
    Default: 0
    MinValue: 0
    MaxValue: 60
    Description: How long Lambda gathers a batch. Any window can delay events on a quiet queue by up to 20 seconds.
  MaxConcurrency:
    Type: Number
    Default: 8
    MinValue: 2
    MaxValue: 1000
    Description: Most invocations at a time. A burst waits in the queue.
  WorkerConcurrency:
    Type: Number
    Default: 10
    MinValue: 2
    MaxValue: 1000
    Description: Most files that the worker checks or copies at a time.

Rules:
  TopicIsNamed:
    RuleCondition: !Equals [!Ref EventsFrom, SnsTopic]
    Assertions:
      - Assert: !Not [!Equals [!Ref TopicArn, ""]]
        AssertDescription: EventsFrom=SnsTopic needs a TopicArn.
  TopicIsUsed:
    RuleCondition: !Not [!Equals [!Ref TopicArn, ""]]
    Assertions:
      - Assert: !Equals [!Ref EventsFrom, SnsTopic]
        AssertDescription: A TopicArn needs EventsFrom=SnsTopic.
  NewBucketIsWhole:
    RuleCondition: !Equals [!Ref EventsFrom, NewBucket]
    Assertions:
      - Assert: !Equals [!Ref Prefixes, ""]
        AssertDescription: EventsFrom=NewBucket catalogues the whole bucket, so leave Prefixes empty.

Mappings:
  # Six timeouts plus the longest batch window, as Lambda advises for a queue.
  ByTimeout:
    "60": { Visibility: 420 }
    "120": { Visibility: 780 }
    "300": { Visibility: 1860 }
    "900": { Visibility: 5460 }

Conditions:
  FromEventBridge: !Equals [!Ref EventsFrom, EventBridge]
  FromTopic: !Equals [!Ref EventsFrom, SnsTopic]
  FromNewBucket: !Equals [!Ref EventsFrom, NewBucket]
  FromOtherAccount: !And [!Condition FromEventBridge, !Not [!Equals [!Ref BucketAccountId, ""]]]
  Writes: !Equals [!Ref DryRun, "false"]
  InGovCloud: !Equals [!Ref AWS::Partition, aws-us-gov]
  InChina: !Equals [!Ref AWS::Partition, aws-cn]
  Running: !Equals [!Ref Paused, "false"]
  CreatesRole: !Equals [!Ref RoleArn, ""]
  HasEventBus: !Not [!Equals [!Ref EventBus, ""]]
  HasAudit: !Not [!Equals [!Ref AuditSchedule, ""]]
  WatchesTable1: !Not [!Equals [!Select [0, !Split [",", !Sub "${QuietTables},,"]], ""]]
  WatchesTable2: !Not [!Equals [!Select [1, !Split [",", !Sub "${QuietTables},,"]], ""]]
  WatchesTable3: !Not [!Equals [!Select [2, !Split [",", !Sub "${QuietTables},,"]], ""]]
  HasEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasOtherDatabases: !Not [!Equals [!Ref OtherDatabases, ""]]
  HasCatalogAccount: !Not [!Equals [!Ref CatalogAccountId, ""]]
  HasDataKeys: !Not [!Equals [!Ref DataKeyArns, ""]]
  HasCopies: !Not [!Equals [!Ref Copies, none]]
  CreatesCopiesBucket: !Equals [!Ref Copies, new-bucket]
  WritesCopies: !And [!Condition HasCopies, !Condition Writes]
  CopiesTakeDataKeys: !And [!Condition WritesCopies, !Condition HasDataKeys, !Equals [!Ref CopiesKeyArn, ""]]
  HasCopiesKey: !And [!Condition HasCopies, !Not [!Equals [!Ref CopiesKeyArn, ""]]]
  HasCopiesWriters: !Not [!Equals [!Ref CopiesWriterArns, ""]]
  HasCatalogKey: !Not [!Equals [!Ref CatalogKeyArn, ""]]
  HasAthena: !Not [!Equals [!Ref AthenaWorkgroup, ""]]
  HasAthenaResults: !And [!Condition HasAthena, !Not [!Equals [!Ref AthenaResults, ""]]]
  HasAthenaResultsKey: !And [!Condition HasAthena, !Not [!Equals [!Ref AthenaResultsKeyArn, ""]]]

# Both functions are the same program. SAM compiles it once as long as their build settings are equal.
Globals:
  Function:
    CodeUri: .
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    Layers: [!Ref Configuration]
    # Long jobs continue through the functions' own queues, and count their own hops.
    RecursiveLoop: Allow
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        REGISTRAR_DATABASE: !Ref Database
        REGISTRAR_CONFIG: /opt/registrar.toml
        REGISTRAR_QUEUE_URL: !Ref Queue
        REGISTRAR_HELD_QUEUE_URL: !Ref HeldQueue
        REGISTRAR_WORKER_QUEUE_URL: !Ref WorkerQueue
        REGISTRAR_COPIES: !If [CreatesCopiesBucket, !Sub "s3://${CopiesBucket}/", !Ref Copies]
        REGISTRAR_COPIES_KMS_KEY: !Ref CopiesKeyArn
        REGISTRAR_EVENT_BUS: !Ref EventBus
        REGISTRAR_WATCHED_TABLES: !Ref QuietTables
        REGISTRAR_DRY_RUN: !Ref DryRun

Resources:
  # The functions

  Registrar:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: registrar-lambda
    Properties:
      Description: Registers S3 objects as Glue partitions.
      MemorySize: !Ref MemoryMb
      Timeout: !Ref TimeoutSeconds
      Role: !If [CreatesRole, !GetAtt Role.Arn, !Ref RoleArn]
      Events:
        Objects:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            Enabled: !If [Running, true, false]
            BatchSize: !Ref BatchSize
            MaximumBatchingWindowInSeconds: !Ref BatchWindowSeconds
            FunctionResponseTypes: [ReportBatchItemFailures]
            # Limits the pollers. Reserved concurrency would throttle instead, which uses up receive counts.
            ScalingConfig:
              MaximumConcurrency: !Ref MaxConcurrency

  Worker:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: registrar-lambda
    Properties:
      Description: Checks whole files, and writes their clean copies.
      # The least memory that comes with a whole core.
      MemorySize: 1769
      Timeout: 900
      # A copy is written to /tmp before it is uploaded.
      EphemeralStorage: { Size: 10240 }
      Role: !If [CreatesRole, !GetAtt Role.Arn, !Ref RoleArn]
      Environment:
        Variables:
          REGISTRAR_WORKER: "true"
      Events:
        Tasks:
          Type: SQS
          Properties:
            Queue: !GetAtt WorkerQueue.Arn
            Enabled: !If [Running, true, false]
            # Each task gets the whole timeout.
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref WorkerConcurrency

  Configuration:
    Type: AWS::Serverless::LayerVersion
    Properties:
      LayerName: !Sub ${AWS::StackName}-configuration
      Description: registrar.toml, as deployed.
      ContentUri: config
      # A rollback needs the previous version.
      RetentionPolicy: Retain

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # CloudFormation cannot loop over a list. So a list is repeated until it fills a fixed number of
  # slots, here and in BucketRule; an entry that appears twice does no harm.
  Role:
    Type: AWS::IAM::Role
    Condition: CreatesRole
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: registrar
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Listing is granted by bucket: without it S3 reports a deleted object as forbidden.
              - Sid: ReadData
                Effect: Allow
                Action:
                  - s3:GetObject
                  - s3:ListBucket
                Resource: !Split
                  - ", "
                  - !Sub
                    - >-
                      ${S3}${B1}, ${S3}${B1}/${P1}*, ${S3}${B1}/${P2}*, ${S3}${B1}/${P3}*, ${S3}${B1}/${P4}*, ${S3}${B1}/${P5}*,
                      ${S3}${B2}, ${S3}${B2}/${P1}*, ${S3}${B2}/${P2}*, ${S3}${B2}/${P3}*, ${S3}${B2}/${P4}*, ${S3}${B2}/${P5}*,
                      ${S3}${B3}, ${S3}${B3}/${P1}*, ${S3}${B3}/${P2}*, ${S3}${B3}/${P3}*, ${S3}${B3}/${P4}*, ${S3}${B3}/${P5}*,
                      ${S3}${B4}, ${S3}${B4}/${P1}*, ${S3}${B4}/${P2}*, ${S3}${B4}/${P3}*, ${S3}${B4}/${P4}*, ${S3}${B4}/${P5}*,
                      ${S3}${B5}, ${S3}${B5}/${P1}*, ${S3}${B5}/${P2}*, ${S3}${B5}/${P3}*, ${S3}${B5}/${P4}*, ${S3}${B5}/${P5}*
                    - S3: !Sub "arn:${AWS::Partition}:s3:::"
                      B1: !Select [0, !Split [",", !Ref Buckets]]
                      B2: !Select [1, !Split [",", !Sub "${Buckets},${Buckets}"]]
                      B3: !Select [2, !Split [",", !Sub "${Buckets},${Buckets},${Buckets}"]]
                      B4: !Select [3, !Split [",", !Sub "${Buckets},${Buckets},${Buckets},${Buckets}"]]
                      B5: !Select [4, !Split [",", !Sub "${Buckets},${Buckets},${Buckets},${Buckets},${Buckets}"]]
                      P1: !Select [0, !Split [",", !Ref Prefixes]]
                      P2: !Select [1, !Split [",", !Sub "${Prefixes},${Prefixes}"]]
                      P3: !Select [2, !Split [",", !Sub "${Prefixes},${Prefixes},${Prefixes}"]]
                      P4: !Select [3, !Split [",", !Sub "${Prefixes},${Prefixes},${Prefixes},${Prefixes}"]]
                      P5: !Select [4, !Split [",", !Sub "${Prefixes},${Prefixes},${Prefixes},${Prefixes},${Prefixes}"]]
              # Glue may check a batch call against its single form, so both are granted.
              - Sid: UseCatalog
                Effect: Allow
                Action:
                  - glue:GetTable
                  - glue:GetTables
                  - glue:GetPartitions
                  - glue:BatchGetPartition
                  - glue:GetPartition
                  - glue:CreateDatabase
                  - glue:CreateTable
                  - glue:UpdateTable
                  - glue:BatchCreatePartition
                  - glue:CreatePartition
                  - glue:BatchUpdatePartition
                  - glue:UpdatePartition
                  - glue:BatchDeletePartition
                  - glue:DeletePartition
                  - !If [HasAthena, "glue:GetDatabase", !Ref AWS::NoValue]
                Resource: !Split
                  - ", "
                  - !Sub
                    - >-
                      ${Glue}catalog,
                      ${Glue}database/${Database}, ${Glue}table/${Database}/*,
                      ${Glue}database/${D1}, ${Glue}table/${D1}/*,
                      ${Glue}database/${D2}, ${Glue}table/${D2}/*,
                      ${Glue}database/${D3}, ${Glue}table/${D3}/*,
                      ${Glue}database/${D4}, ${Glue}table/${D4}/*
                    - Glue: !If
                        - HasCatalogAccount
                        - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${CatalogAccountId}:"
                        - !Sub "arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:"
                      D1: !If
                        - HasOtherDatabases
                        - !Select [0, !Split [",", !Ref OtherDatabases]]
                        - !Ref Database
                      D2: !If
                        - HasOtherDatabases
                        - !Select [1, !Split [",", !Sub "${OtherDatabases},${Database}"]]
                        - !Ref Database
                      D3: !If
                        - HasOtherDatabases
                        - !Select [2, !Split [",", !Sub "${OtherDatabases},${Database},${Database}"]]
                        - !Ref Database
                      D4: !If
                        - HasOtherDatabases
                        - !Select [3, !Split [",", !Sub "${OtherDatabases},${Database},${Database},${Database}"]]
                        - !Ref Database
              - !If
                - Writes
                - !Ref AWS::NoValue
                - Sid: DryRun
                  Effect: Deny
                  Action:
                    - glue:CreateDatabase
                    - glue:CreateTable
                    - glue:UpdateTable
                    - glue:BatchCreatePartition
                    - glue:CreatePartition
                    - glue:BatchUpdatePartition
                    - glue:UpdatePartition
                    - glue:BatchDeletePartition
                    - glue:DeletePartition
                  Resource: "*"
              - Sid: ReadQueue
                Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                Resource: [!GetAtt Queue.Arn, !GetAtt WorkerQueue.Arn]
              - Sid: SendMessages
                Effect: Allow
                Action:
                  - sqs:SendMessage
                Resource: [!GetAtt Queue.Arn, !GetAtt WorkerQueue.Arn, !GetAtt HeldQueue.Arn]
              - !If
                - HasEventBus
                - Sid: SendEvents
                  Effect: Allow
                  Action:
                    - events:PutEvents
                  Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${EventBus}
                - !Ref AWS::NoValue
              - Sid: WriteLogs
                Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:PutLogEvents
                Resource: !GetAtt Logs.Arn
              - !If
                - HasDataKeys
                - Sid: DecryptData
                  Effect: Allow
                  Action:
                    - kms:Decrypt
                  Resource: !Split [",", !Ref DataKeyArns]
                  Condition:
                    StringLike: { "kms:ViaService": "s3.*" }
                - !Ref AWS::NoValue
              # Listing is granted by bucket here too, so that a missing copy is not reported as forbidden.
              - !If
                - HasCopies
                - Sid: UseCopies
                  Effect: Allow
                  Action:
                    - s3:GetObject
                    - s3:ListBucket
                    - !If [Writes, "s3:PutObject", !Ref AWS::NoValue]
                    - !If [Writes, "s3:DeleteObject", !Ref AWS::NoValue]
                    - !If [Writes, "s3:AbortMultipartUpload", !Ref AWS::NoValue]
                  Resource: !If
                    - CreatesCopiesBucket
                    - - !GetAtt CopiesBucket.Arn
                      - !Sub ${CopiesBucket.Arn}/*
                    - - !Sub ["arn:${AWS::Partition}:s3:::${Name}", { Name: !Select [2, !Split ["/", !Sub "${Copies}//"]] }]
                      - !Sub ["arn:${AWS::Partition}:s3:::${Path}*", { Path: !Join ["", !Split ["s3://", !Ref Copies]] }]
                - !Ref AWS::NoValue
              - !If
                - CopiesTakeDataKeys
                - Sid: EncryptCopies
                  Effect: Allow
                  Action:
                    - kms:GenerateDataKey
                  Resource: !Split [",", !Ref DataKeyArns]
                  Condition:
                    StringLike: { "kms:ViaService": "s3.*" }
                - !Ref AWS::NoValue
              # A multipart upload decrypts its own parts.
              - !If
                - HasCopiesKey
                - Sid: UseCopiesKey
                  Effect: Allow
                  Action:
                    - kms:Decrypt
                    - kms:GenerateDataKey
                  Resource: !Ref CopiesKeyArn
                  Condition:
                    StringLike: { "kms:ViaService": "s3.*" }
                - !Ref AWS::NoValue
              - !If
                - HasCatalogKey
                - Sid: UseCatalogKey
                  Effect: Allow
                  Action:
                    - kms:Decrypt
                    - kms:Encrypt
                    - kms:GenerateDataKey
                  Resource: !Ref CatalogKeyArn
                - !Ref AWS::NoValue
              - !If
                - HasAthena
                - Sid: RunAthena
                  Effect: Allow
                  Action:
                    - athena:StartQueryExecution
                    - athena:GetQueryExecution
                  Resource: !Sub arn:${AWS::Partition}:athena:${AWS::Region}:${AWS::AccountId}:workgroup/${AthenaWorkgroup}
                - !Ref AWS::NoValue
              # Athena looks up the data catalog that the configuration names, and always the database called default.
              - !If
                - HasAthena
                - Sid: FindAthenaCatalog
                  Effect: Allow
                  Action:
                    - athena:GetDataCatalog
                    - glue:GetDatabase
                  Resource:
                    - !Sub arn:${AWS::Partition}:athena:${AWS::Region}:${AWS::AccountId}:datacatalog/*
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
                    - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/default
                    - !If
                      - HasCatalogAccount
                      - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${CatalogAccountId}:database/default
                      - !Ref AWS::NoValue
                - !Ref AWS::NoValue
              - !If
                - HasAthenaResultsKey
                - Sid: EncryptAthenaResults
                  Effect: Allow
                  Action:
                    - kms:Decrypt
                    - kms:GenerateDataKey
                  Resource: !Ref AthenaResultsKeyArn
                - !Ref AWS::NoValue
              # Athena writes a statement's result with the caller's rights.
              - !If
                - HasAthenaResults
                - Sid: WriteAthenaResults
                  Effect: Allow
                  Action:
                    - s3:GetBucketLocation
                    - s3:ListBucket
                    - s3:GetObject
                    - s3:PutObject
                  Resource:
                    - !Sub ["arn:${AWS::Partition}:s3:::${Name}", { Name: !Select [0, !Split ["/", !Ref AthenaResults]] }]
                    - !Sub arn:${AWS::Partition}:s3:::${AthenaResults}*
                - !Ref AWS::NoValue

  # Queues

  Queue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: !FindInMap [ByTimeout, !Ref TimeoutSeconds, Visibility]
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        # At the default timeout, outlasts more than two hours of throttling or outage.
        maxReceiveCount: 20

  HeldQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  WorkerQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      # Just over the worker's timeout. The usual six timeouts would delay each retry by an hour and a half.
      VisibilityTimeout: 960
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt WorkerDeadLetterQueue.Arn
        # Outlasts more than two hours of throttling or outage.
        maxReceiveCount: 10

  WorkerDeadLetterQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # The scheduled audit

  AuditRule:
    Type: AWS::Events::Rule
    Condition: HasAudit
    Properties:
      Description: Starts the partition registrar's audit.
      ScheduleExpression: !Ref AuditSchedule
      State: !If [Running, ENABLED, DISABLED]
      Targets:
        - Id: worker
          Arn: !GetAtt WorkerQueue.Arn
          Input: !Sub >-
            {"registrar": 2, "kind": "follow-up", "task": "audit", "step": "start", "buckets": "${Buckets}", "prefixes": "${Prefixes}"}

  AuditQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasAudit
    Properties:
      Queues: [!Ref WorkerQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: "*"
            Condition:
              ArnEquals: { "aws:SourceArn": !GetAtt AuditRule.Arn }

  # The bucket for copies. Tables point into it, so it outlives the stack.

  CopiesBucket:
    Type: AWS::S3::Bucket
    Condition: CreatesCopiesBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 }

  CopiesBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: CreatesCopiesBucket
    Properties:
      Bucket: !Ref CopiesBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # An INSERT into a table of copies would leave rows that no original has.
          - Sid: OnlyTheRegistrarWrites
            Effect: Deny
            Principal: "*"
            Action: [s3:PutObject, s3:DeleteObject]
            Resource: !Sub ${CopiesBucket.Arn}/*
            Condition:
              ArnNotLike:
                aws:PrincipalArn: !Split
                  - ","
                  - !Sub
                    - ${Own}${Others}
                    - Own: !If [CreatesRole, !GetAtt Role.Arn, !Ref RoleArn]
                      Others: !If [HasCopiesWriters, !Sub ",${CopiesWriterArns}", ""]

  # The three ways in. None of them touches an existing bucket's notification rules.

  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue, !Ref DeadLetterQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - FromEventBridge
            - Effect: Allow
              Principal: { Service: events.amazonaws.com }
              Action: sqs:SendMessage
              Resource: "*"
              Condition:
                ArnEquals: { "aws:SourceArn": !GetAtt BucketRule.Arn }
            - !Ref AWS::NoValue
          - !If
            - FromTopic
            - Effect: Allow
              Principal: { Service: sns.amazonaws.com }
              Action: sqs:SendMessage
              Resource: "*"
              Condition:
                ArnEquals: { "aws:SourceArn": !Ref TopicArn }
            - !Ref AWS::NoValue
          - !If
            - FromNewBucket
            - Effect: Allow
              Principal: { Service: s3.amazonaws.com }
              Action: sqs:SendMessage
              Resource: "*"
              Condition:
                ArnEquals: { "aws:SourceArn": !Sub "arn:${AWS::Partition}:s3:::${Buckets}" }
                StringEquals: { "aws:SourceAccount": !Ref AWS::AccountId }
            - !Ref AWS::NoValue

  BucketRule:
    Type: AWS::Events::Rule
    Condition: FromEventBridge
    Properties:
      Description: Sends object events to the partition registrar.
      EventPattern:
        source: [aws.s3]
        detail-type: [Object Created, Object Deleted, Object Restore Completed]
        detail:
          bucket:
            name: !Split [",", !Ref Buckets]
          object:
            key:
              - prefix: !Select [0, !Split [",", !Ref Prefixes]]
              - prefix: !Select [1, !Split [",", !Sub "${Prefixes},${Prefixes}"]]
              - prefix: !Select [2, !Split [",", !Sub "${Prefixes},${Prefixes},${Prefixes}"]]
              - prefix: !Select [3, !Split [",", !Sub "${Prefixes},${Prefixes},${Prefixes},${Prefixes}"]]
              - prefix: !Select [4, !Split [",", !Sub "${Prefixes},${Prefixes},${Prefixes},${Prefixes},${Prefixes}"]]
      Targets:
        - Id: queue
          Arn: !GetAtt Queue.Arn
          DeadLetterConfig:
            Arn: !GetAtt DeadLetterQueue.Arn

  OtherAccountEvents:
    Type: AWS::Events::EventBusPolicy
    Condition: FromOtherAccount
    Properties:
      StatementId: !Sub ["registrar-${Id}", { Id: !Select [2, !Split ["/", !Ref AWS::StackId]] }]
      Statement:
        Effect: Allow
        Principal: { AWS: !Sub "arn:${AWS::Partition}:iam::${BucketAccountId}:root" }
        Action: events:PutEvents
        Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
        Condition:
          StringEquals: { "events:source": aws.s3 }

  TopicSubscription:
    Type: AWS::SNS::Subscription
    Condition: FromTopic
    DependsOn: QueuePolicy
    Metadata:
      # The linter tries TopicArn's empty default here, which the rule TopicIsNamed forbids.
      cfn-lint: { config: { ignore_checks: [W1030] } }
    Properties:
      TopicArn: !Ref TopicArn
      Region: !Select [3, !Split [":", !Sub "${TopicArn}:::"]]
      Protocol: sqs
      Endpoint: !GetAtt Queue.Arn
      RawMessageDelivery: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn

  Bucket:
    Type: AWS::S3::Bucket
    Condition: FromNewBucket
    DependsOn: QueuePolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Ref Buckets
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      NotificationConfiguration:
        QueueConfigurations:
          - { Event: "s3:ObjectCreated:*", Queue: !GetAtt Queue.Arn }
          - { Event: "s3:ObjectRemoved:*", Queue: !GetAtt Queue.Arn }
          - { Event: "s3:LifecycleExpiration:*", Queue: !GetAtt Queue.Arn }
          - { Event: "s3:ObjectRestore:Completed", Queue: !GetAtt Queue.Arn }

  # Alarms and dashboard

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  NewHoldsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        Files were held because a query would fail on them or return wrong rows. To see which, and each fix, run:
        registrar held list --held-queue-url ${HeldQueue}
        The alarm clears after five minutes without a new hold.
      Namespace: PartitionRegistrar
      MetricName: Held
      Dimensions: [{ Name: FunctionName, Value: !Ref Registrar }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        Events failed on every attempt, most often for lack of a permission. Look for the verdict retry in the log
        group ${Logs}, remove the cause, then run:
        registrar held retry --dead-letter-queue-url ${DeadLetterQueue} --queue-url ${Queue}
        The alarm clears once the dead letters are retried or dismissed.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  QueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        An event has waited for more than 30 minutes. If the stack is not paused, run:
        aws logs tail ${Logs} --since 1h --filter-pattern retry
        With no retries there, raise the stack's MaxConcurrency. The alarm clears when the queue catches up.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt Queue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      # Twice the longest delay that the function gives its own messages.
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  FunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        The function keeps failing as a whole: a fault in config/registrar.toml, or a build for another architecture.
        Events stay queued meanwhile. For the message, run:
        aws logs tail ${Logs} --since 1h
        The alarm clears after 15 minutes without a failure.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Registrar }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SkippedPartitionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        Glue refused to bring a partition in step with its table, so queries may fail on it. For the cause, run:
        aws logs tail ${Logs} --since 1h --filter-pattern '"partition-skipped"'
        Remove it, then run registrar audit --repair. The alarm clears after five minutes without a refusal.
      Namespace: PartitionRegistrar
      MetricName: PartitionsSkipped
      Dimensions: [{ Name: FunctionName, Value: !Ref Registrar }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  WorkerHoldsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        Files were held after they had been read whole. To see which, and each fix, run:
        registrar held list --held-queue-url ${HeldQueue}
        The alarm clears after five minutes without a new hold.
      Namespace: PartitionRegistrar
      MetricName: Held
      Dimensions: [{ Name: FunctionName, Value: !Ref Worker }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RejectedRowsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        Rows could not be read under their table's types, and are missing from it. The table of the same name
        with _rejects at its end has each row and the cause. To see which files, run:
        aws logs tail ${Logs} --since 1h --filter-pattern '"rows-rejected"'
        The alarm clears after five minutes without a rejected row.
      Namespace: PartitionRegistrar
      MetricName: RowsRejected
      Dimensions: [{ Name: FunctionName, Value: !Ref Worker }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  WorkerDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        Checks or copies failed on every attempt, most often for lack of a permission. Look for the verdict retry
        in the log group ${Logs}, remove the cause, then run:
        registrar held retry --dead-letter-queue-url ${WorkerDeadLetterQueue} --queue-url ${WorkerQueue}
        The alarm clears once the dead letters are retried or dismissed.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt WorkerDeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  WorkerQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        A check or a copy has waited for more than an hour. If the stack is not paused, run:
        aws logs tail ${Logs} --since 2h --filter-pattern retry
        With no retries there, raise the stack's WorkerConcurrency. The alarm clears when the queue catches up.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt WorkerQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      # Twice the longest delay and the timeout.
      Threshold: 3600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  WorkerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        The worker keeps failing as a whole. Its tasks stay queued meanwhile. For the message, run:
        aws logs tail ${Logs} --since 1h
        The alarm clears after an hour without a failure.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Worker }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  QuietTableAlarm1:
    Type: AWS::CloudWatch::Alarm
    Condition: WatchesTable1
    Properties:
      AlarmDescription: !Sub >-
        No file of the table has landed for ${QuietHours} hours. Check its producer, then run registrar doctor.
      Namespace: PartitionRegistrar
      MetricName: Arrivals
      Dimensions: [{ Name: Table, Value: !Select [0, !Split [",", !Sub "${QuietTables},,"]] }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: !Ref QuietHours
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  QuietTableAlarm2:
    Type: AWS::CloudWatch::Alarm
    Condition: WatchesTable2
    Properties:
      AlarmDescription: !Sub >-
        No file of the table has landed for ${QuietHours} hours. Check its producer, then run registrar doctor.
      Namespace: PartitionRegistrar
      MetricName: Arrivals
      Dimensions: [{ Name: Table, Value: !Select [1, !Split [",", !Sub "${QuietTables},,"]] }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: !Ref QuietHours
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  QuietTableAlarm3:
    Type: AWS::CloudWatch::Alarm
    Condition: WatchesTable3
    Properties:
      AlarmDescription: !Sub >-
        No file of the table has landed for ${QuietHours} hours. Check its producer, then run registrar doctor.
      Namespace: PartitionRegistrar
      MetricName: Arrivals
      Dimensions: [{ Name: Table, Value: !Select [2, !Split [",", !Sub "${QuietTables},,"]] }]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: !Ref QuietHours
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${NewHoldsAlarm.Arn}", "${DeadLettersAlarm.Arn}", "${QueueAgeAlarm.Arn}", "${FunctionErrorsAlarm.Arn}",
            "${SkippedPartitionsAlarm.Arn}", "${WorkerHoldsAlarm.Arn}", "${RejectedRowsAlarm.Arn}", "${WorkerDeadLettersAlarm.Arn}",
            "${WorkerQueueAgeAlarm.Arn}", "${WorkerErrorsAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Objects by verdict", "region": "${AWS::Region}", "stat": "Sum", "stacked": true, "metrics": [
              ["PartitionRegistrar", "Registered", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "Queued", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "Ignored", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "Held", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "Retried", "FunctionName", "${Registrar}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Catalog changes", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["PartitionRegistrar", "PartitionsCreated", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "TablesCreated", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "SchemaChanges", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "PartitionsSkipped", "FunctionName", "${Registrar}"],
              ["PartitionRegistrar", "PartitionsCreated", "FunctionName", "${Worker}", {"label": "PartitionsCreated by the worker"}],
              ["PartitionRegistrar", "TablesCreated", "FunctionName", "${Worker}", {"label": "TablesCreated by the worker"}],
              ["PartitionRegistrar", "SchemaChanges", "FunctionName", "${Worker}", {"label": "SchemaChanges by the worker"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "From landing to registered", "region": "${AWS::Region}", "metrics": [
              ["PartitionRegistrar", "LandingToRegisteredMs", "FunctionName", "${Registrar}", {"stat": "p50", "label": "p50"}],
              ["PartitionRegistrar", "LandingToRegisteredMs", "FunctionName", "${Registrar}", {"stat": "p99", "label": "p99"}],
              ["PartitionRegistrar", "LandingToRegisteredMs", "FunctionName", "${Worker}", {"stat": "p99", "label": "p99 to checked or copied", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}", {"label": "events"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${HeldQueue.QueueName}", {"label": "held"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}", {"label": "dead letters"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Age of the oldest event", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${Queue.QueueName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Invocations", "FunctionName", "${Registrar}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Registrar}"],
              ["AWS/Lambda", "Duration", "FunctionName", "${Registrar}", {"stat": "p99", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Checks and copies", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["PartitionRegistrar", "Registered", "FunctionName", "${Worker}"],
              ["PartitionRegistrar", "CopiesWritten", "FunctionName", "${Worker}"],
              ["PartitionRegistrar", "Held", "FunctionName", "${Worker}"],
              ["PartitionRegistrar", "Retried", "FunctionName", "${Worker}"],
              ["PartitionRegistrar", "RowsRejected", "FunctionName", "${Worker}", {"yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "The worker's queue", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WorkerQueue.QueueName}", {"label": "tasks"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${WorkerDeadLetterQueue.QueueName}", {"label": "dead letters"}],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${WorkerQueue.QueueName}", {"label": "age of the oldest", "yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Worker", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Invocations", "FunctionName", "${Worker}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Worker}"],
              ["AWS/Lambda", "Duration", "FunctionName", "${Worker}", {"stat": "p99", "yAxis": "right"}]]}},
          {"type": "log", "width": 24, "height": 8, "properties": {
            "title": "Latest holds and retries", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '${Logs}' | filter verdict in ['held', 'retry'] | fields @timestamp, verdict, path, coalesce(findings.0.message, reason) as why | sort @timestamp desc | limit 50"}}
        ]}

Outputs:
  FunctionName:
    Description: The function.
    Value: !Ref Registrar
  FunctionArn:
    Description: The function, for S3 Batch Operations.
    Value: !GetAtt Registrar.Arn
  FunctionRoleArn:
    Description: The principal for bucket policies, key policies and Lake Formation grants.
    Value: !If [CreatesRole, !GetAtt Role.Arn, !Ref RoleArn]
  QueueUrl:
    Description: The event queue, for REGISTRAR_QUEUE_URL.
    Value: !Ref Queue
  HeldQueueUrl:
    Description: The held queue, for REGISTRAR_HELD_QUEUE_URL.
    Value: !Ref HeldQueue
  DeadLetterQueueUrl:
    Description: The dead-letter queue, for REGISTRAR_DEAD_LETTER_QUEUE_URL.
    Value: !Ref DeadLetterQueue
  WorkerQueueUrl:
    Description: The worker's queue, for REGISTRAR_WORKER_QUEUE_URL.
    Value: !Ref WorkerQueue
  WorkerDeadLetterQueueUrl:
    Description: The tasks that failed on every attempt.
    Value: !Ref WorkerDeadLetterQueue
  CopiesLocation:
    Description: Where copies are kept, for REGISTRAR_COPIES. Let those who query the tables read there.
    Value: !If [CreatesCopiesBucket, !Sub "s3://${CopiesBucket}/", !Ref Copies]
  AlarmTopicArn:
    Description: Subscribe a pager or a chat channel here.
    Value: !Ref AlarmTopic
  LogGroupName:
    Description: The logs of both functions.
    Value: !Ref Logs
  DashboardUrl:
    Description: The dashboard.
    Value: !Sub
      - https://${Console}/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
      - Console: !If [InGovCloud, console.amazonaws-us-gov.com, !If [InChina, console.amazonaws.cn, console.aws.amazon.com]]
