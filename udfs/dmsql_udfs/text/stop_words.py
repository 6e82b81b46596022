"""Words too common to tell documents apart: articles, pronouns, prepositions and auxiliaries.

Words that are also names or nouns, such as 'us', 'who', 'may' and 'été', are left searchable.
"""

STOP_WORDS = {
    "danish": """
        af alle at blev da de dem den denne der deres det dette du efter eller en end er et for fra
        ham han hans har havde hende hun hvad hvis hvor i ikke jeg kan med men mig når og også om
        over på sig sin skal som til ud under var ved vi vil være""",
    "dutch": """
        aan al als bij dan dat de deze die dit door dus een en er geen had heb hebben heeft hem het
        hij hoe hun ik in is je kan maar me met mij mijn naar niet nog of om ons ook op over te tot
        u uit van voor waren was wat we werd wij worden wordt ze zich zij zijn zo zou""",
    "english": """
        a about after also am an and any are as at be because been before being between both but by
        can could did do does doing during each for from had has have having he her here hers him
        his how i if in into is it its itself me my no nor not of on or other our ours she should so
        some such than that the their theirs them themselves then there these they this those
        through to too until upon very was we were what when where whether which while whom whose
        why will with would you your yours""",
    "french": """
        à au aux avait avec c ce ces cet cette d dans de des dont du elle elles en est et étaient
        était être eu il ils j je l la le les leur leurs lui m ma mais me mes mon n ne nos notre
        nous on ont ou par pas pour qu que qui s sa sans se ses si son sont sur t ta te tes toi ton
        tu un une vos votre vous y""",
    "german": """
        aber als am an auch auf aus bei bin bis da das dass dem den der des die dies diese diesem
        diesen dieser dieses du durch ein eine einem einen einer eines er es für haben hat hatte ich
        ihm ihn ihr ihre im in ist mich mir mit nach nicht noch oder sein seine sich sie sind so
        über um und uns unter vom von vor war waren was wenn werden wie wir wird wurde zu zum
        zur""",
    "italian": """
        a agli ai al all alla alle anche che chi ci come con d da dal dall dalla degli dei del dell
        della delle di e ed era gli ha hanno ho i il in io l la le lei lo loro lui ma mi ne nei nel
        nell nella noi non o per più quella quello questa questo se si sono su sua sul sull sulla
        suo ti tra tu un una uno voi""",
    "norwegian": """
        å at av ble da de deg dem den denne der det dette du eller en er et etter for fra ha hadde
        han hans har hun hva hvis hvor i ikke jeg kan med meg men når og også om over på seg sin
        skal som til ut var ved vi vil være""",
    "portuguese": """
        a ao aos as até com como da das de dela dele do dos e ela elas ele eles em entre era essa
        esse esta este eu foi foram há isso isto já lhe mais mas me meu minha na não nas no nos num
        numa o os ou para pela pelo por quando que quem se sem ser seu seus sua suas também tem um
        uma você""",
    "russian": """
        а без бы был была были было быть в вам вас во вот все вы да для до его ее ей если есть же за
        и из или им их к как когда кто ли меня мне мы на нас не него нет ни них но о об он она они
        оно от по под при с себя со так также то тот ты у уже чем что чтобы эта эти это этот я""",
    "spanish": """
        a al como con cuando de del desde donde el ella ellas ellos en entre era es esa ese eso esta
        estas este esto estos fue ha han hasta hay la las le les lo los más me mi muy ni no nos o
        para pero por porque que quien se ser si sin sobre son su sus también te tu un una unas unos
        y ya yo""",
    "swedish": """
        är att av blev då de dem den denna deras det detta dig du efter eller en ett för från ha
        hade han hans har hon hur i inte jag kan med men mig när ni och också om oss på så sig sin
        ska som till under ut vad var vara vi vid""",
}
