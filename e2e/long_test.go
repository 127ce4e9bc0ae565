package e2e

import (
	"flag"
	"strings"
)

var long = flag.Bool("long", false, "also run the long tests, as bench/long does")

// longTests would take CI past its time on two cores. Many repeat a quicker test at a larger size,
// or with another user, format, tool or row of a table.
var longTests = []string{
	// The sandbox and the stacks.
	"TestPlantedBugInARealModuleIsFixedAndMerged",
	"TestGo$",
	"TestMaven$",
	"TestPnpmWorkspace",
	"TestRust$",
	"TestCargosTargetIsWarm",
	"TestTheEnvironmentsOfToxAndNox",
	"TestBuildFoldersAreWarmAndHideNoChange/meson",
	"TestChromiumStartsWhoeverStartsIt",
	"TestPuppeteerAndPlaywrightPassUnchanged",
	"TestComposerCffiAndValgrindNeedNoConfiguration",
	"TestTheReferenceServers",
	"TestOtherAgentsFinishATaskUnderExec",
	"TestTheReadmeInAClone",
	"TestARunWorksWithMoreDependencyFoldersThanDescriptors",
	"TestEachLimitEndsItsHogAndTheSessionGoesOn/root",
	"TestThreeAttemptsEachHaveTheirOwnPostgresAndRedis",

	// Sessions and checkouts.
	"TestEveryEndHasItsCode/openai",
	"TestASparsePartialClone",
	"TestAPersonIsAskedAtTheDefaultBudget",
	"TestReftable/a_ticket",
	"TestApplySyncAndApplyAgain/(merge_committed|squash)",
	"TestNothingLeavesARealisticHome/root",
	"TestGitWorksAroundADeniedFile/CHOCK",

	// Required sinks.
	"TestASinkGoesDownAtEveryStep",
	"TestWorkOutsideGitIsNotAdoptedAheadOfARequiredSink",
	"TestAGapHoldsOfficeHoursAndAFleetsRefs",

	// Another machine.
	"TestAConversationOnAnotherMachine",
	"TestACutAtAnyStepLosesNothing",
	"TestEachWayBackToASessionOnAHost",
	"TestTheLaptopsSettingsHoldOnAHost",
	"TestASilentNetworkIsNoticed",
	"TestAHostsSessionFetchesAndPushesThroughTheLaptop",
	"TestSubmodulesAndLargeFilesGoToAHostAndComeBack",
	"TestAConflictGoesToAHostAndComesBackResolved",

	// The bundle. Its table has a sample of its own.
	"TestAModelIsHeldToTheRulesAtASwitchAResumeAndAReview",
	"TestAProgramsRequestsAreReadInsideTLS",
	"TestChalksPushPassesThePolicy",

	// Tickets.
	"TestATicketFromSpecToRequestByWayOfOfficeHours/root",
	"TestAPythonTicketAddsADependencyThroughTheSetUp",
	"TestANodeTicketAddsADependency",
	"TestEachErrorClass/(server|overloaded|network|timeout|max_turns|usage_limit)",
	"TestEachDetentionReason/(126|137|timeout|ticket_budget|no_review|refusals)",
	"TestACheatGetsNoRequest/(excluded|hidden|reworded|skipped|dependency|gutted|its_own)",
	"TestASignalAtSeededPointsLosesNothing/(SIGTERM|SIGHUP)",
	"TestFingerprintRules",
	"TestTheReportCardAgreesWithTheLogs",

	// Following a request.
	"TestRoundsAreProvedAndBounded",
	"TestAMergeMayNotDropEitherSide",
	"TestAPersonsPushMeetsWorkThatWasNotPushed",
	"TestStackedTicketsMoveAfterASquash",
	"TestALoopResolvesAConflictBetweenPriors",
	"TestASharedTicketIsFollowedFromAnotherClone",
	"TestFollowingSurvivesAKillAtAnyStep",

	// The page, on a phone and on a desktop.
	"TestThePageStartsReviewsAndAppliesWork",
	"TestTextStaysTextOnThePage",
	"TestThePageRunsCommands",
	"TestThePageShowsADeadConnectionAndComesBack",
	"TestThePagesListShowsADeadConnection",
	"TestNeitherADraftNorAReloadAnswersAQuestion",
	"TestAPairedDeviceOutlastsTheServerUntilItIsUnpaired",
	"TestThePageNotifiesWhenASessionNeedsThePerson",
	"TestStateAndCostReadTheSameEverywhere",

	// Watchers.
	"TestAnIssueIsWatchedToItsMerge/gitlab",
	"TestTheStorySurvivesKills",
	"TestAWatcherWithTwoHundredRequests",
	"TestAWatcherOnWorkers",
	"TestAWatcherPublishesNoOutput",
	"TestAWatcherGivesUp",
	"TestAWatchersBudgets",
	"TestAFleetStopsAtItsBudget",

	// Fleets.
	"TestTwentyTickets",
	"TestAFleetThatIsStoppedOrKilledResumes",
	"TestAWorkerThatWasOnlySilentOpensNoSecondRequest",
	"TestWorkersCanBeStoppedAndSoCanTheirFleet",
	"TestAFleetThatIsStillStoppingIsStartedAgain",

	// A ticket's request, rubric and commits.
	"TestAForksRequestFillsTheTemplateAndKeepsAPersonsEdits",
	"TestASpecsOwnRubricIsNotTheAgentsToChange",
	"TestCommitsAreFormattedShapedAndSigned",

	// Rows of tables whose other rows run in CI.
	"TestABranchOrWorktreeThatChangedMeanwhile/(moved|changed)",
	"TestACheatGetsNoRequest/(rubric|ignored|policy|cache|deleted)",
	"TestAFaultAtAnyStep/(rebase|squash|parking)",
	"TestAKillAtSeededPointsLosesNothing/seed[1-9]",
	"TestARequestIsFollowedToItsMerge/github",
	"TestASignalAtSeededPointsLosesNothing/SIGINT",
	"TestAnIssueBecomesASpecOnceItsQuestionIsAnswered/github",
	"TestAnObstacleLeavesTheWorkAtItsRef/(no_way|would_be_lost$|b.txt|detached|deny)",
	"TestAttemptsSurviveAKillAndOfferTheBest/interrupt",
	"TestCommandsRunInTheDevShell/root",
	"TestEachDetentionReason/(limit|127|no_tick|findings|repeat)",
	"TestEachErrorClass/(rate_limit|error)",
	"TestEachKindOfRepository/(odd|signing|borrowing|detached)",
	"TestEmptyOrDishonestWorkGetsNoRequest/(a_runner|exit_0|only_a|the_first)",
	"TestForkRestoresFilesAndConversation/openai",
	"TestImagesReachEachFormat/compat",
	"TestImportedTurnsAreContextAndNotLog/openai",
	"TestNoByteOfThePersonsIsLost/(run-[24]|branch)",
	"TestNoWayOutSkipsTheCheck/(a_side|a_rewrite|a_request|a_branch)",
	"TestReasoningGoesOnlyToItsOwnModel/compat",
	"TestReftable/(cherry|revert)",
	"TestTheDemoNeedsNothing/root",
	"TestToolsListAcrossPagesAndKeepDistinctNames/openai",

	// Stories that take several seconds each.
	"TestACleanedUpTicketWithNoRequestIsNotDone",
	"TestADatabaseThatGoesAwayStopsNoRun",
	"TestAFailedAttemptLeavesNothingForTheNextRubric",
	"TestAFileAsItWasCheckedOutIsNoChange",
	"TestAFleetsRefsHoldNoOutputAndGoWithCleanup",
	"TestAKeyThatWantsThePINForEachUseSeals",
	"TestAKillJustAfterAReplyRepeatsNothing",
	"TestAParkedFailureDoesNotBecomeTheBaselines",
	"TestAPersonIsAskedOnceAndMayTakeAnotherAttempt",
	"TestAPersonsFixIsNotJudged",
	"TestAReportFileNamesTheTests",
	"TestARequestOnAMergedBranchIsRetargeted",
	"TestAResumeKeepsItsImageAfterTheTagHasMoved",
	"TestAServerThatHangsOrDiesCostsOneCall",
	"TestASessionThatChangesNothing",
	"TestASyncThatConflictsLosesNeitherSide",
	"TestATLSFaultDetainsAtOnce",
	"TestATicketGoesOnPastTheBaselinesFailures",
	"TestATicketInAProjectWithLFSASubmoduleAndADeniedFile",
	"TestATicketIsWorkedAndTestedInItsImage",
	"TestATicketWorksUnderGitCrypt",
	"TestATicketsAgentAndRubricGetTheDevShell",
	"TestATicketsAgentHasSubagentsOnlyByTheSetting",
	"TestATreeThreeDeepBringsEveryEditBack",
	"TestAnAgentDraftsThePlan",
	"TestAnAgentThatBreaksItsRepositoryLosesNothing",
	"TestAnAttemptLeavesNoMarkOfItsOwn",
	"TestAnOpenApplyQuestionShowsOnlyWhatAYesApplies",
	"TestAnUnmergedSubagentsLargeFilesOutlastTheSession",
	"TestAttemptsHoldOneBudgetAcrossAKill",
	"TestAttemptsShareTheBaselineAndAYesForTheSession",
	"TestClaudeCodeAsTheAgent",
	"TestClientsGetOneDecisionAndEveryEventOnce",
	"TestDebiansThrowawayPostgreSQLStarts",
	"TestEachVendorsKeyWorksOnceItIsPicked",
	"TestEveryNoteReachesLaterLoopsAndANoteAloneStartsOne",
	"TestHonestChangesToTestsReachTheRequest",
	"TestNothingIsSpentOnAClosedRequest",
	"TestOfficeHoursDoesNotLaunderACheat",
	"TestOnlyAGeneralRuleReachesAnotherProject",
	"TestOtherClientsShowTheResultAboveTheQuestion",
	"TestPython$",
	"TestReasoningIsSetAndShown",
	"TestRemovingASessionRemovesItsRefOnceMerged",
	"TestStoppingTheRootLeavesNoProcessAndLosesNoWork",
	"TestSubmitAndItsFaults",
	"TestTheCheapModelPicksAmongManyLessons",
	"TestTheCheckHasTheSubmoduleThatTheCommitNames",
	"TestThePageAppliesARewriteANewBranchAndFiles",
	"TestThePersonOutranksTheReviewer",
	"TestThePersonsUncommittedTestCounts",
	"TestTheProjectsHooksJudgeChalksCommits",
	"TestTheTicketDemoNeedsNothing",
	"TestTreesRecordedFromChangesAreThoseThatGitReadsWhole",
	"TestWithNoAttemptPassingTheWorkIsKept",
	"TestWorkThatDidNotArriveIsNeverShownAsFinished",
	"TestWorkThatNoLoopCanMergeWaitsForAPerson",
	"TestWorkThatStillFailsIsKeptUntilAPersonTakesIt",
}

// leaveOutLongTests is called after the flags are parsed. A test that is asked for by name runs.
func leaveOutLongTests() {
	if !*long && flag.Lookup("test.run").Value.String() == "" && flag.Lookup("test.skip").Value.String() == "" {
		_ = flag.Set("test.skip", strings.Join(longTests, "|")) // the testing package defines that flag
	}
}
